(comment) @comment @spell
(heading) @label
(label) @label
(preprocessor) @keyword.directive
(directive_name) @keyword.directive
(yaml) @string.documentation
(mnemonic) @keyword
(register) @variable.builtin
(modifier) @attribute
(function) @function.builtin
(name) @constant
(number) @number
(string) @string

(macro_call . (name) @function.macro)

((mnemonic) @keyword.coroutine
  (#match? @keyword.coroutine "^s_(wait|nop|barrier)"))
