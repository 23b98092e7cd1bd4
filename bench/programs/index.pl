# Indexes generated documents by word, and ranks the words and their pairs.
use v5.36;

my $scale = $ENV{UMA_BENCH_SCALE} // 1;
my @syllables = qw(an be cor di en fa gu hil is jo ka lum mo ne or pra);
srand 1;

sub word () {
	return join '', map { $syllables[rand @syllables] } 0 .. rand 3;
}

my (%postings, %pairs);
for my $document (0 .. 900 * $scale) {
	my $text = join ' ', map { ucfirst(word()) . (rand() < 0.1 ? '.' : '') } 0 .. 20 + rand 120;
	for my $sentence (split /\.\s*/, $text) {
		my @words = map { lc } $sentence =~ /(\w+)/g;
		push $postings{ $words[$_] }{$document}->@*, $_ for keys @words;
		$pairs{"@words[$_ - 1, $_]"}++ for 1 .. $#words;
	}
}
my @ranked = sort { $b->[1] <=> $a->[1] or $a->[0] cmp $b->[0] }
    map { [$_, scalar keys $postings{$_}->%*] } keys %postings;
say "@$_" for @ranked;
say for sort grep { $pairs{$_} > 1 } keys %pairs;
