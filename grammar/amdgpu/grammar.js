// AMD GPU assembly in LLVM's syntax, and llvm-objdump's listings of it. It serves highlighting, so it knows shapes, not
// opcodes, and takes any line.

// In a macro, a name may hold \argument, \@ and \().
const name = /([A-Za-z_.$]|\\[\w@]|\\\(\))([\w.$]|\\[\w@]|\\\(\))*/;
const newline = /\r?\n/;

module.exports = grammar({
  name: 'amdgpu',

  extras: $ => [/[ \t\f\r\uFEFF]/, $.comment],

  rules: {
    source_file: $ => seq(repeat(seq(optional($._line), newline)), optional($._line)),

    _line: $ => choice(seq(repeat1($.label), optional($._statement)), $._statement, $.heading, $.preprocessor),

    _statement: $ => choice($.instruction, $.assignment, $.metadata, $.directive, $.macro_call, $.other),

    instruction: $ => seq($.mnemonic, repeat($._operand), optional(seq('::', $.mnemonic, repeat($._operand)))),
    assignment: $ => seq(choice($.name, alias(choice($.mnemonic, $.directive_name), $.name)), '=', repeat($._operand)),
    directive: $ => seq($.directive_name, repeat($._operand)),
    macro_call: $ => seq($.name, repeat($._operand)),
    other: $ => seq(choice($.number, $.string, $._mark), repeat($._operand)),

    metadata: $ => prec.right(seq(
      alias('.amdgpu_metadata', $.directive_name),
      optional($.yaml),
      alias(token(prec(2, /\n[ \t]*\.end_amdgpu_metadata/)), $.directive_name),
    )),
    yaml: _ => repeat1(token(prec(1, /\n[ \t]*([^ \t\n.][^\n]*|\.[^e\n][^\n]*|\.e[^n\n][^\n]*|\.en[^d\n][^\n]*)?/))),

    _operand: $ => choice($.register, $.register_range, $.modifier, $.function, $.name, $.number, $.string, $._mark),
    register_range: $ => seq(
      alias(/(v|s|a|acc|ttmp)\[/, $.register),
      repeat(choice($.name, $.number, /[^\w\s\]]/)),
      alias(']', $.register),
    ),

    // Where two match the same text, the earlier wins.
    heading: _ => /[0-9a-fA-F]*[ \t]*<[^\n]+>:|Disassembly of section[^\n]*|[^\s;]+:[ \t]+file format [^\n]*/,
    label: _ => token(seq(choice(name, /\d+/, /"[^"\n]*"/), ':')),
    mnemonic: _ => /(s|v|ds|lds|flat|global|scratch|t?buffer|image)_\w+|exp|export/,
    directive_name: _ => /\.[A-Za-z_][\w.]*/,
    register: _ => /(v|s|a|acc|ttmp)\d+(\.[lh])?|(vcc|exec|flat_scratch|xnack_mask)(_lo|_hi)?|m0|scc|null|off|src_\w+/,
    modifier: _ => /[a-z_]\w*:|glc|slc|dlc|sc[01]|nt|offen|idxen|lds|gds|clamp|tfe|unorm|d16|row_(half_)?mirror/,
    function: _ => /[a-z_]\w*\(/,
    name: _ => name,
    number: _ => /\d[\w.]*/,
    string: _ => /"([^"\\\n]|\\.)*"/,
    preprocessor: _ => /#[^\n]*/,
    comment: _ => token(choice(/;[^\n]*/, /\/\/[^\n]*/, /\/\*[^*]*\*+([^/*][^*]*\*+)*\//)),
    _mark: _ => /[^\w\s]/,
  },
});
