	.text
s_count = 4
v_table:
	.quad v_table
main:
	xorl %eax, %eax
	ret
