# Makes lines of sales, splits them into fields, and prints a sorted table of totals.
BEGIN {
	scale = "UMA_BENCH_SCALE" in ENVIRON ? ENVIRON["UMA_BENCH_SCALE"] : 1
	srand(1)
	for (i = 0; i < 90000 * scale; i++) {
		$0 = sprintf("2024-%02d-%02d shop-%d article-%d %d", 1 + rand() * 12,
		    1 + rand() * 28, rand() * 300, rand() * 5000, rand() * 10000)
		split($1, date, "-")
		shop = toupper(gensub(/-/, " ", 1, $2))
		cents[shop][date[2]] += $4
		buyers[$3] = buyers[$3] " " shop
	}
	PROCINFO["sorted_in"] = "@ind_str_asc"
	for (shop in cents)
		for (month in cents[shop])
			print shop, month, cents[shop][month]
	for (article in buyers)
		print article, split(buyers[article], words, " ") / 2
}
