<?php
// Debian's PHP opens its extensions with RTLD_DEEPBIND. The calls marked below are theirs.

function check(bool $holds, string $what): void
{
    if (!$holds) {
        fwrite(STDERR, "failed: $what\n");
        exit(1);
    }
}

$rows = [];
for ($i = 0; $i < 30000; $i++) {
    $rows["key$i"] = ['rank' => $i * 7919 % 30000, 'text' => str_repeat(md5("$i"), 1 + $i % 9)];
}
uasort($rows, fn($a, $b) => $a['rank'] <=> $b['rank']);
check(array_column($rows, 'rank') === range(0, 29999), 'sorting');

$json = json_encode($rows);
check(json_decode(gzuncompress(gzcompress($json, 1)), true) === $rows, 'JSON');

// iconv, tokenizer and ctype.
check(iconv('UTF-16LE', 'UTF-8', iconv('UTF-8', 'UTF-16LE', $json)) === $json, 'iconv');
check(count(token_get_all('<?php ' . str_repeat('$a=1;', 20000))) === 80001, 'tokens');
check(ctype_xdigit(implode(array_column($rows, 'text'))), 'ctype');

echo strlen($json), ' ', md5($json), "\n";
