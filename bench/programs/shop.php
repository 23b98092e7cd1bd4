<?php
// Fills carts, passes them through a session store, and renders each as an invoice.
declare(strict_types=1);

function make_cart(int $customer): array
{
    $lines = [];
    for ($i = mt_rand(1, 30); $i > 0; $i--) {
        $lines[] = [
            'article' => sprintf('A-%05d', mt_rand(1, 20000)),
            'title' => ucwords(str_repeat('nuts & bolts ', mt_rand(1, 6))),
            'count' => mt_rand(1, 9),
            'cents' => mt_rand(50, 20000),
        ];
    }
    return ['customer' => "customer $customer", 'lines' => $lines];
}

function render(array $cart): string
{
    usort($cart['lines'], fn(array $a, array $b): int => $a['article'] <=> $b['article']);
    $html = "<h1>{$cart['customer']}</h1><table>";
    foreach ($cart['lines'] as $line) {
        $line['total'] = number_format($line['count'] * $line['cents'] / 100, 2);
        $cells = array_map(fn(int|string $cell): string => htmlspecialchars("$cell"), $line);
        $html .= '<tr><td>' . implode('</td><td>', $cells) . "</td></tr>\n";
    }
    return "$html</table>";
}

mt_srand(1);
$sessions = $pages = [];
for ($i = (int)ceil(7000 * (float)(getenv('UMA_BENCH_SCALE') ?: 1)); $i > 0; $i--) {
    $customer = mt_rand(1, 2000);
    $sessions[$customer] = serialize(make_cart($customer));
    $pages[$customer] = render(unserialize($sessions[$customer]));
}
echo array_sum(array_map(strlen(...), $pages)), "\n";
