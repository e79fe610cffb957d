[
  (kernel)
  (schedule_block)
  (code_block)
  (comment_block)
  (register_mapping)
  (constant_mapping)
] @fold

(block (label)) @fold
