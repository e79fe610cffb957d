/**
 * @file NVIDIA SASS: maxas-style source, and the listings of cuobjdump, nvdisasm, cuda-gdb, Nsight Compute and
 * Compiler Explorer.
 *
 * The grammar knows shapes, not opcodes. It accepts every text: what fits no shape becomes an `invalid` node
 * that ends with its line, so error recovery never runs and one line cannot disturb the next. Whether the
 * parts of a line add up (commas, closing brackets, the `;`) is for core/syntax to say.
 *
 * Of two tokens that match the same text, the one defined first wins.
 */

/// <reference types="tree-sitter-cli/dsl" />
// @ts-check

const BLANKS = /[ \t]*/;
const HEX = /0[xX][0-9a-fA-F]+/;
const SUFFIXES = /(\.\w+)*/;
// Between two cells of Nsight Compute's table, as it and spreadsheets write them.
const NEXT_CELL = /"?[,;\t]/;
// A demangled name: no part of an instruction or a comment.
const DEMANGLED = /[^\n;`"#\/]*/;
const PARENTHESES = /\(([^()\n]|\(([^()\n]|\([^()\n]*\))*\))*\)/;

/**
 * Up to `count` operands with commas between them. Spelling them out saves the node that each turn of a
 * `repeat` allocates.
 * @param {GrammarSymbols<string>} $
 * @param {number} count
 * @returns {RuleOrLiteral}
 */
function operands($, count) {
  return count === 1 ? $._operand : seq($._operand, optional(seq(',', operands($, count - 1))));
}

/**
 * A block whose content is not SASS. Each of its tokens starts with a line end, so no comment starts inside.
 * @param {GrammarSymbols<string>} $
 * @param {RegExp} name
 * @param {SymbolRule<string>} content
 * @returns {RuleOrLiteral}
 */
function rawBlock($, name, content) {
  return prec.right(seq(
    alias(token(seq('<', name, '>')), $.open_tag),
    optional(alias($._raw_text, content)),
    optional(alias(token(prec(2, seq('\n', BLANKS, '</', name, '>'))), $.close_tag)),
  ));
}

/**
 * @param {GrammarSymbols<string>} $
 * @param {string} name
 * @param {RuleOrLiteral} line
 * @returns {RuleOrLiteral}
 */
function mappingBlock($, name, line) {
  return seq(
    alias(`<${name}>`, $.open_tag),
    repeat(choice($._end, $.code_block, $.comment_block, $.include, $.invalid_line, line)),
    alias(`</${name}>`, $.close_tag),
  );
}

module.exports = grammar({
  name: 'nvsass',

  extras: $ => [/[ \t\r\f\v\u00a0\ufeff]/, $.comment, $.inline_perl],

  rules: {
    // Kernels and labels group the lines, so that an edit re-parses only its own group.
    source_file: $ => seq(optional($._body), repeat($.kernel)),
    kernel: $ => seq($.kernel_header, optional($._body)),
    _body: $ => choice(seq(alias($._first_block, $.block), repeat($.block)), repeat1($.block)),
    _first_block: $ => repeat1($._line),
    block: $ => seq($.label, repeat($._line)),

    _line: $ => choice(
      $._end,
      $.instruction,
      $.hex_line,
      $.directive,
      $.banner,
      $.aside,
      $.gap,
      $.include,
      $.tag,
      $.schedule_block,
      $.code_block,
      $.comment_block,
      $.register_mapping,
      $.constant_mapping,
      $.invalid_line,
    ),
    _end: _ => /\n/,

    // Headers and directives

    kernel_header: $ => seq(
      choice(
        seq(
          alias(choice(
            '.kernel',
            /Function[ \t]*:/,
            /\.section[ \t]+\.text\./,
            token(seq(/"?Kernel +Name/, NEXT_CELL)),
          ), $.kernel_keyword),
          optional(seq(choice(alias($.argument, $.kernel_name), $.string), repeat($._argument))),
        ),
        seq(
          alias(/Dump +of +assembler +code +for +function/, $.kernel_keyword),
          optional(alias(/[^\s#\/][^\n]*:/, $.kernel_name)),
        ),
        // Compiler Explorer's `void fill<4>(int*):`.
        alias(token(seq(
          /([a-z][\w:*&]* +)*([A-Za-z_]|\(anonymous +namespace\))[\w:]*/,
          optional(seq('<', DEMANGLED)),
          '(', DEMANGLED, /\)( +const)?:/,
        )), $.kernel_name),
      ),
      optional($.invalid),
      $._end,
    ),

    // What the tools print around the code.
    banner: _ => token(choice(
      /code +for +sm_\w+/,
      /====+/,
      /[a-z][a-zA-Z_ ]* =( .*)?/,
      /(Fatbin|Function|Resource|member) [^:\n].*:|REG:\d.*|GLOBAL:\d.*|compressed|has +debug +info/,
      /Dump +of +assembler +code +from .*|End +of +assembler +dump\./,
      seq(optional(seq('"#', NEXT_CELL)), /"?Address/, NEXT_CELL, /"?Source.*/),
      /; *Location .*/,
    )),

    // What gets copied along with code: a fence of Markdown, a prompt with its command, a tool's message.
    aside: _ => token(choice(
      /(```|~~~).*/,
      seq(
        /(\([\w.+-]+\) +)?/,
        choice(
          /[$%\u276f\u279c]|>>>|[a-z~][\w.\/~-]*\$/,
          /[\w.-]+@[\w.-]+(:[^\s$#]*[$#]| +[^\s$%]+ *[$%])/,
          /\[[\w.-]+@[^\]\n]*\][$#]/,
          /(PS +\/|(PS +)?[A-Z]:\\)[^\n>]*>.*/,
          /\((cuda-)?gdb\)|julia>|In +\[\d+\]:/,
        ),
        / .*|\r?\n/,
      ),
      /(nvcc|ptxas|nvlink|cuobjdump|nvdisasm) +(info|warning) *:.*/,
    )),

    // Stands for lines that were left out. grep writes `--`.
    gap: _ => /\.\.\.+|\[\.\.\.\]|\u2026|\u22ee|--/,

    directive: $ => seq(
      optional($.offset),
      $.directive_name,
      repeat($._argument),
      optional($.invalid),
      $._end,
    ),
    _argument: $ => choice($.argument, $.string, ','),

    // Instructions

    instruction: $ => seq(
      choice($._prefix, seq(optional($._prefix), $.opcode, optional($._operands))),
      choice($._end, $._ending),
    ),
    _prefix: $ => choice(
      $.control,
      $.guard,
      $.offset,
      '{',
      seq($.control, optional($.offset), optional('{'), $.guard),
      seq($.control, optional($.offset), '{'),
      seq($.control, $.offset),
      seq($.offset, optional($.control), optional('{'), $.guard),
      seq($.offset, optional($.control), '{'),
      seq($.offset, $.control),
      seq('{', $.guard),
      seq($.address_column, optional('{'), optional($.guard)),
    ),
    _ending: $ => choice(
      seq(';', repeat(choice($.annotation, '}', $.hex_word)), optional($.remark), $._end),
      seq('}', repeat(choice(';', $.hex_word)), optional($.invalid), $._end),
      seq($.hex_word, optional($.invalid), $._end),
      seq($.other_columns, $._end),
      seq($.invalid, $._end),
    ),
    hex_line: $ => seq($.hex_word, optional($.invalid), $._end),
    annotation: $ => prec.right(seq(
      $.directive_name,
      repeat(choice(alias(/[^\s,."#\/][^\s,"#\/]*/, $.argument), $.string, ',')),
    )),

    _operands: $ => prec.right(1, seq(
      choice(operands($, 6), ',', $.listed_note),
      repeat($._more_operands),
    )),
    _more_operands: $ => choice($._operand, ',', $.listed_note),
    _operand: $ => choice($._value, $.unary, $.absolute, $.number_set),
    _value: $ => choice($._term, $.constant, $.address),
    _term: $ => choice($.register, $.predicate, $.number, $.name, $.target, $.relocation, $.scaled),

    unary: $ => prec.right(seq(choice('-', '+', '~', '!'), optional($._operand))),
    absolute: $ => prec.right(seq('|', optional($._value), optional(seq('|', optional($.suffix))))),
    address: $ => prec.right(1, seq(
      optional(field('space', $.name)),
      $._brackets,
      optional(seq($._brackets, optional($._brackets))),
      optional($.suffix),
    )),
    _brackets: $ => prec.right(seq('[', repeat($._address_part), optional(']'))),
    _address_part: $ => prec(2, choice($._term, '+', '-')),
    scaled: $ => prec.right(seq(
      alias(/-?\d+[xX]</, $.scale),
      repeat($._expression_part),
      optional('>'),
    )),
    _expression_part: $ => prec(2, choice($.number, $.name, '+', '-', '|', '~', '!', $.operator)),

    // Macros

    include: $ => prec.right(seq(
      alias(/<INCLUDE[ \t]+file[ \t]*=/, $.open_tag),
      optional($.string),
      optional(alias(/\/?>/, $.close_tag)),
    )),
    // It may open in one file and close in another.
    schedule_block: $ => prec.right(seq(
      alias('<SCHEDULE_BLOCK>', $.open_tag),
      repeat(choice($._line, $.label)),
      optional(alias('</SCHEDULE_BLOCK>', $.close_tag)),
    )),
    code_block: $ => choice(rawBlock($, /CODE/, $.perl), rawBlock($, /CODE\d+/, $.perl)),
    comment_block: $ => rawBlock($, /COMMENT/, $.comment_text),
    _raw_text: _ => prec.right(repeat1(choice(token.immediate(prec(1, /[^\n]+/)), token(prec(1, /\n[^\n]*/))))),

    register_mapping: $ => mappingBlock($, 'REGISTER_MAPPING', $.register_binding),
    register_binding: $ => seq(
      repeat1(choice($.register_numbers, alias($.register_name, $.pool_keyword), ',')),
      optional(seq(choice(':', '=', '~'), repeat(choice($.register_name, ',')))),
      optional($.invalid),
      $._end,
    ),
    constant_mapping: $ => mappingBlock($, 'CONSTANT_MAPPING', $.constant_binding),
    constant_binding: $ => seq(
      $.constant_name,
      optional(seq(':', repeat($._more_operands))),
      optional(alias($.remark, $.constant_text)),
      $._end,
    ),

    // What fits no shape, to the end of the line. It pauses at each `[`, where inline Perl may start.

    invalid_line: $ => seq($.invalid, $._end),
    invalid: $ => seq($._stray, repeat(choice($._stray, $._text))),
    remark: $ => seq($._stray, repeat(choice($._stray, $._text))),
    _stray: _ => token(prec(-1, /[^ \t\r\f\v\u00a0\ufeff\n]/)),
    _text: _ => token.immediate(prec(1, /[^\r\n\[]+/)),

    // Tokens

    offset: _ => /\/\*[0-9a-fA-F]+\*\//,
    address_column: _ => token(choice(
      seq(/([=*]> *)?/, HEX, / *<[^\n]*>:/),
      seq(optional(seq(/"?\d+/, NEXT_CELL)), /"?/, HEX, NEXT_CELL, /"?/),
    )),
    other_columns: _ => /"[^\n]*/,
    hex_word: _ => token(seq('/*', BLANKS, HEX, BLANKS, '*/')),
    listed_note: _ => /\(\*"[^"\n]*"\*\)/,
    comment: _ => token(choice(
      /(\/\/|#)[^\n]*/,
      /\/\*([^*\n]|\*+[^*\/\n])*\*+\//,
      /\u001b\[[\d;]*[A-Za-z]/, // a terminal's colour
    )),
    // `[-0x8]` is an address.
    inline_perl: _ => token(choice(/\[\+([^+]|\++[^+\]])*\++\]/, /\[-[^\d\]]([^-]|-+[^-\]])*-+\]/)),

    control: _ => token(choice(
      /[-\w]{1,3}:[-\w]*(:[-\w]*)+/,
      /[-\w]{1,2}([ \t]*:[ \t]*[-\w]){4}\d?/,
      /\[([-Rr]{4}:)?[Bb][-\w]*:[-\w: ]*\]/,
    )),
    label: _ => token(choice(
      /[A-Za-z_.$][\w.$@]*[ \t]*:/,
      seq(/(\$|\.text\.)[\w$]/, DEMANGLED, ')', /[\w.$]*:/),
    )),
    guard: _ => /@[ \t]*!?[ \t]*\w+/,
    opcode: _ => /[A-Za-z][\w.]*|\.inst/,
    directive_name: _ => /\.[A-Za-z_][\w.]*/,
    tag: _ => /<\/?[A-Za-z_]+\d*>/,

    register: _ => token(seq(/[uU]?[rR](\d+|[zZ])/, SUFFIXES)),
    predicate: _ => token(seq(/[uU]?[pP](\d|[tT])/, SUFFIXES)),
    number: _ => token(seq(
      /[-+]?/,
      choice(HEX, /(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?/),
      /(\.[A-Za-z]\w*)*/,
    )),
    constant: _ => token(seq('c[', HEX, ']', BLANKS, '[', HEX, ']', SUFFIXES)),
    suffix: _ => token.immediate(/(\.\w+)+/),
    name: _ => /\.?[\w$][\w$.]*/,
    target: _ => token(seq('`', PARENTHESES)),
    relocation: _ => token(seq(/\d+@\w+/, PARENTHESES)),
    operator: _ => /[*\/%()&^?:=<]/,
    number_set: _ => /\{[\d, \t]*\}/,

    register_numbers: _ => /\d+([ \t]*-[ \t]*\d+)?/,
    register_name: _ => /[A-Za-z_]\w*(<[^>\n]*>\w*)?(\[\d\])?/,
    constant_name: _ => /\w+(\[\d+\])?/,
    string: _ => /"([^"\\\n]|\\[^\n])*"/,
    argument: _ => /[^\s,"#\/]+/,
  },
});
