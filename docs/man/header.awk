# Turns a public header into a page: each comment becomes a paragraph above its declarations.

function begin_page(first_line,    file) {
	file = first_line
	sub(/:.*/, "", file)
	sub(/^[^:]*: /, "", first_line)
	sub(/\. .*|\.$/, "", first_line)
	print ".SH NAME\n" name " \\- " roff(first_line)
	print ".SH SYNOPSIS\n" bold("#include <uma/" trim(file) ">") "\n.SH DESCRIPTION"
}

function print_code(code, remark) {
	print (in_comment_run ? ".br" : ".PP")
	print ".in +" (code ~ /^\t/ ? 12 : 8) "n\n.ti -4n\n" bold(code)
	if (remark != "")
		print "\\(em " roff(remark)
	print ".in"
	in_comment_run = 1
}

/^#ifndef UMA_NO_INLINE/ {
	exit
}
FNR == 2 {
	begin_page(substr($0, 3))
	sub(/^[^:]*: /, "")
	print roff(toupper(substr($0, 1, 1)) substr($0, 2))
	next
}
/^#(if|endif|include|define [A-Z_]+_H$)|^UMA_(BEGIN|END)_API/ || FNR == 1 {
	next
}
NF == 0 || /^ \*$/ {
	in_comment_run = 0
	if (NF > 0)
		print ".PP"
	next
}
/^[ \t]*\/\*|^[ \t]+\*([ \/]|$)/ {
	if ($1 == "/*")
		print ".PP"
	gsub(/^[ \t]*(\/\*|\*\/|\*)|\*\/$/, "")
	if (NF > 0)
		print roff($0)
	in_comment_run = 1
	next
}
{
	remark = ""
	if (match($0, /\/\*.*\*\//)) {
		remark = substr($0, RSTART + 2, RLENGTH - 4)
		$0 = substr($0, 1, RSTART - 1)
	}
	gsub(/^UMA_INLINE | UMA_ALLOCATES;/, $0 ~ /^UMA_INLINE/ ? "" : ";")
	continued = sub(/\\$/, "") || ($0 ~ /[,(]$/ && $0 !~ /^\t/)
	code = code $0
	if (!continued) {
		print_code(code, remark)
		code = ""
	}
}
END {
	print ".SH SEE ALSO\n.BR uma (3)"
}
