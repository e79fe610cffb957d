[(comment) (remark) (banner) (aside) (gap) (listed_note) (comment_text)] @comment
[(offset) (address_column) (other_columns) (hex_word)] @comment

(control) @attribute
(guard) @keyword.conditional
(opcode) @keyword

(register) @variable.builtin
(predicate) @boolean
(name) @variable
(constant) @constant
(suffix) @property
(address space: (name) @type)
((name) @constant.builtin
  (#match? @constant.builtin "^(SR_|SRZ)"))

[(number) (number_set) (scale) (register_numbers)] @number
[(label) (target) (relocation)] @label

[(directive_name) (kernel_keyword)] @keyword.directive
(kernel_name) @function
(argument) @constant
(string) @string

[(tag) (open_tag) (close_tag)] @tag
(pool_keyword) @keyword
(register_name) @variable
(constant_name) @constant

["-" "+" "~" "!" "|" "=" (operator)] @operator
["[" "]" "{" "}"] @punctuation.bracket
["," ";" ":"] @punctuation.delimiter
(scaled ">" @number)
