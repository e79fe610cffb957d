# Evaluates the snippets of a source file, with no way to do more than compute.
#
# Input and output are series of strings, each after its length in 4 bytes. In: the numbers of the prctl
# call, a seccomp filter (both empty where there is none), whether the source is trusted to run without it,
# the count of defines, their names and values, the snippets. Out, each after a letter: R once ready or U if
# it must stay unconfined, then V (value) or E (error) for each snippet, then N (name=value) for each variable
# that holds a number, or with the value `true` for any other that is true.
# On standard error, a zero byte ends what each snippet printed.
#
# Most scripts take less time than loading strict, warnings and Opcode would, so this does without them.
BEGIN { $^H |= 0x6e2 }    # use strict

sub module_text {
    for (@INC) {
        open my $module, '<', "$_/$_[0].pm" or next;
        read $module, my $text, -s $module;
        return $text, "$_/$_[0].pm";
    }
    die "it lacks the module $_[0]\n";
}

# It comes first, so that it sees no variable of ours. maxas's snippets can see these.
sub evaluate {
    my ($file, $include, $debug, $regMap, $constMap, $code);
    # As `use warnings qw(uninitialized numeric)`.
    BEGIN {
        my ($text) = module_text 'warnings';
        my ($usual) = $text =~ /\nour \$DEFAULT\s*=\s*"([\\0-9a-fx]+)"/;
        my @places = ($text =~ /'uninitialized'\s*=> (\d+),/, $text =~ /'numeric'\s*=> (\d+),/);
        if ($usual && @places == 2) {
            my $bits = pack 'H*', $usual =~ tr/\\x//dr;
            vec($bits, $_, 1) = 1 for @places;
            ${^WARNING_BITS} = $bits;
        }
        else { require warnings; warnings->import(qw(uninitialized numeric)) }
    }
    return eval shift;
}

# Only the compiled half of Opcode is loaded. XSLoader looks for it beside the file that calls.
my ($manual, $opcode) = module_text 'Opcode';
{
    local $INC{'strict.pm'} = 1;
    local *strict::import = local *strict::unimport = sub { };
    require XSLoader;
}
eval qq{package Opcode;\n#line 1 "$opcode"\nXSLoader::load(); 1} or die $@;

# New versions of Perl bring new opcodes for old syntax, so those that only compute are read from the sets in
# Opcode's own manual. Left out is the part of :base_orig that reaches outside.
my %allowed;
for my $set (qw(core mem loop math orig)) {
    my $begin = index $manual, "\n=item :base_$set\n";
    $begin >= 0 or die "its module Opcode lists no opcodes\n";
    my $text = substr $manual, $begin, index($manual, "\n=", $begin + 1) - $begin;
    @allowed{ split ' ', $text =~ s/\n\S.*|\t.*|--.*//gr } = ();
}
@allowed{qw(sort pack unpack caller runcv prtf print say require entereval)} = ();
delete @allowed{qw(
  crypt tie untie dbmopen dbmclose sselect select pipe_op sockpair getppid getpgrp setpgrp getpriority
  setpriority localtime gmtime custom
)};

binmode STDIN;
my $input = do { local $/; <STDIN> };
$. = 0;    # or messages would name a line of the input
my ($prctl, $filter, $trusted, $define_count, @snippets) = unpack '(N/a)*', $input;
my %defines = splice @snippets, 0, 2 * $define_count;

open my $replies, '>&', \*STDOUT or die "cannot answer: $!\n";
open STDOUT, '>&', \*STDERR or die "cannot answer: $!\n";
binmode $_ for $replies, \*STDOUT, \*STDERR;
for my $handle ($replies, \*STDOUT) { select $handle; $| = 1 }

sub reply {
    my ($letter, $text) = @_;
    utf8::encode($text) if utf8::is_utf8($text);
    printf {$replies} '%s', pack 'N/a', $letter . $text;
}

# `use` works for the few modules that only compute, which are loaded while that is still possible. It needs
# the opcode `require`, so this stands in for the mask there.
my $scripts = "@snippets";
my %modules = map { s{::}{/}r . '.pm' => 1 }
  grep { index($scripts, $_) >= 0 && $scripts =~ /\b(?:use|no)\s+$_\b/ }
  qw(strict warnings integer constant feature vars List::Util);
require $_ for keys %modules;
# Older versions load this when they first meet `$+{name}`, which would be too late.
require Tie::Hash::NamedCapture if $] < 5.032 && $scripts =~ /[\$\@][-+]\{|%[-+]/;
@INC = ();
*CORE::GLOBAL::require = sub {
    return 1 if $modules{$_[0]} || $_[0] !~ /[a-z]/;
    my (undef, $snippet, $line) = caller;
    die "'require' trapped by operation mask at $snippet line $line.\n";
};

my $package = do {
    BEGIN { $^H &= ~2 }    # no strict 'refs'
    ${"MaxAs::MaxAs::CODE::$_"} = $defines{$_} for keys %defines;
    \%{'MaxAs::MaxAs::CODE::'};
};

# Perl counts a setting that is missing or no number as 0, and the code that it stands for would vanish. One
# that is only tested or compared for equality is a switch, and may be left out.
my %given = reverse %defines;
my $wants_warnings = $modules{'warnings.pm'} && $scripts =~ /\buse\s+warnings\b/;
$SIG{__WARN__} = sub {
    my ($warning) = @_;
    my ($place) = $warning =~ /( at snippet .*)/s;
    if ($warning =~ / in (?:addition|subtraction|multiplication|division|modulus|exponentiation|\w+ bitshift|range|foreach|repeat|numeric [lg][te])\b/) {
        die "\$$1 has no value; give it one with -D $1=NUMBER$place" if $warning =~ /^Use of uninitialized value \$MaxAs::MaxAs::CODE::(\w+) in/;
        die "\$$given{$1} is '$1', but a number is needed$place" if $warning =~ /^Argument "(.*)" isn't numeric/ && exists $given{$1};
    }
    print STDERR $warning if $wants_warnings || $^W || $warning !~ /^Use of uninitialized value|^Argument ".*" isn't numeric/s;
};
srand 1;    # the same source gives the same code

my ($call, $no_new_privileges, $set_seccomp, $filter_mode) = map { 0 + $_ } split ' ', $prctl;
my $program = pack 'S x![P] P', length($filter) / 8, $filter;
my $confined = $call
  && syscall($call, $no_new_privileges, 1, 0, 0, 0) == 0
  && syscall($call, $set_seccomp, $filter_mode, $program, 0, 0) == 0;
if (!$confined && !$trusted) { reply U => ''; exit }
Opcode::opmask_add(Opcode::invert_opset(Opcode::opset(keys %allowed)));
reply R => '';

my $count = 0;
for my $snippet (@snippets) {
    ++$count;
    my $value = evaluate qq{package MaxAs::MaxAs::CODE;\n#line 1 "snippet $count"\n$snippet};
    my $error = "$@";
    printf STDERR "\0";
    length $error ? reply E => $error : reply V => $value // '';
    exit if length $error;
}
for my $name (keys %$package) {
    my $value = ref \$package->{$name} eq 'GLOB' ? ${ *{ $package->{$name} }{SCALAR} } : undef;
    next if !defined $value;
    if    ($value =~ /^-?\d{1,15}\z/a) { reply N => "$name=$value" }
    elsif ($value)                     { reply N => "$name=true" }
}
