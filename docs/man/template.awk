# Copies a template, with @COMMANDS@ and @SETTINGS@ filled in from the help text that precedes it.

function add(text) {
	parts[part] = parts[part] text "\n"
}

FILENAME ~ /\.in$/ {
	printf "%s", ($0 in parts) ? parts[$0] : $0 "\n"
	next
}
/^uma / {
	part = "@COMMANDS@"
	add(".SS " $1 " " $2 "\n" bold($0) "\n.PP")
	next
}
/^Settings/ {
	part = "@SETTINGS@"
	next
}
part == "" || NF == 0 {
	next
}
part == "@SETTINGS@" {
	key = $1
	add(sub(/^  [a-z_]+:/, "") ? ".TP\n" bold(key) " " roff($0) : roff($0))
	next
}
match($0, /^ +-[^ ]*( [^ ]+)*/) {
	add(".TP\n" bold(substr($0, 1, RLENGTH)))
	$0 = "   " substr($0, RLENGTH + 1)
	in_option = 1
}
in_option && /^  [^ ]/ {
	add(".PP")
	in_option = 0
}
NF > 0 {
	add(roff($0))
}
