# Evaluates the snippets of a source file, with no way to do more than compute.
#
# Input and output are series of strings, each after its length in 4 bytes. In: the numbers of the prctl
# call, a seccomp filter, the count of defines, their names and values, the snippets. Out, each after a
# letter: R once confined, then V (value) or E (error) for each snippet, then N (name=value) for each number.
# On standard error, a zero byte ends what each snippet printed.
use strict;
use Opcode qw(opset invert_opset opmask_add);

# It comes first, so that it sees no variable of ours. maxas's snippets can see these.
sub evaluate {
    my ($file, $include, $debug, $regMap, $constMap, $code);
    return eval shift;
}

binmode STDIN;
my $input = do { local $/; <STDIN> };
$. = 0;    # or messages would name a line of the input
my ($prctl, $filter, $define_count, @snippets) = unpack '(N/a)*', $input;
my %defines = splice @snippets, 0, 2 * $define_count;

open my $replies, '>&', \*STDOUT or die "cannot answer: $!\n";
open STDOUT, '>&', \*STDERR or die "cannot answer: $!\n";
binmode $replies;
for my $handle ($replies, \*STDOUT) { select $handle; $| = 1 }

sub reply {
    my ($letter, $text) = @_;
    utf8::encode($text) if utf8::is_utf8($text);
    printf {$replies} '%s', pack 'N/a', $letter . $text;
}

# `use` works for the few modules that only compute, which are loaded while that is still possible. It needs
# the opcode `require`, so this stands in for the mask there.
my %modules = map { s{::}{/}r . '.pm' => 1 } qw(strict warnings),
  $input =~ /\buse\s+(integer|constant|feature|vars|List::Util)\b/g;
require $_ for keys %modules;
@INC = ();
*CORE::GLOBAL::require = sub {
    return 1 if $modules{$_[0]} || $_[0] !~ /[a-z]/;
    my (undef, $snippet, $line) = caller;
    die "'require' trapped by operation mask at $snippet line $line.\n";
};

my $package = do {
    no strict 'refs';
    ${"MaxAs::MaxAs::CODE::$_"} = $defines{$_} for keys %defines;
    \%{'MaxAs::MaxAs::CODE::'};
};
srand 1;    # the same source gives the same code

my ($call, $no_new_privileges, $set_seccomp, $filter_mode) = map { 0 + $_ } split ' ', $prctl;
my $program = pack 'S x![P] P', length($filter) / 8, $filter;
syscall($call, $no_new_privileges, 1, 0, 0, 0) == 0 && syscall($call, $set_seccomp, $filter_mode, $program, 0, 0) == 0
  or die "the kernel cannot confine it: $!\n";
opmask_add invert_opset opset qw(
  :base_core :base_mem :base_loop :base_math :base_orig sort pack unpack entereval print say require
  !crypt !pipe_op !sockpair !tie !untie !dbmopen !dbmclose !select !sselect !custom
  !getppid !getpgrp !setpgrp !getpriority !setpriority !localtime !gmtime
);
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
    reply N => "$name=$value" if defined $value && $value =~ /^-?\d{1,15}\z/a;
}
