# Builds, sorts and joins hashes of strings.
use strict;
use warnings;

my $total = 0;
for my $round (1 .. 4) {
    my %index;
    push @{ $index{"word" . $_ * 7919 % 50021} }, { line => $_, text => "x" x ($_ % 40) } for 1 .. 150_000;
    $total += length join ",", map { "$_=" . @{ $index{$_} } } sort keys %index;
}
print "$total\n";
