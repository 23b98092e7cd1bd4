# What every page shares. `name`, `section` and `version` come from the command line.

BEGIN {
	printf ".TH %s %s \"\" \"libuma %s\"\n.nh\n.ad l\n", toupper(name), section, version
}

function trim(text) {
	gsub(/[ \t]+/, " ", text)
	gsub(/^ | $/, "", text)
	return text
}

# Plain text as a line of roff.
function roff(text) {
	text = trim(text)
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	while (sub(/`/, "\\fI", text))
		sub(/`/, "\\fR", text)
	return "\\&" text
}

function bold(text) {
	return "\\fB" roff(text) "\\fR"
}
