-- Trees, strings and growing tables, with the collector running.
local function tree(depth)
	return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function count(node)
	return node[1] and 1 + count(node[1]) + count(node[2]) or 1
end

local kept = tree(15)
for depth = 4, 14, 2 do
	local words = {}
	for i = 1, 1 << (17 - depth) do
		words[i] = string.rep(tostring(count(tree(depth)) * i), i % 40)
	end
	table.sort(words)
	local text, sum = table.concat(words, " "), 0
	for i = 1, #text do
		sum = sum * 31 + text:byte(i)
	end
	print(depth, #text, sum)
end
print(count(kept))
