-- Builds and drops binary trees, then joins and splits strings.

---@param depth integer
---@return table
local function build(depth)
	if depth == 0 then
		return {}
	end
	return { build(depth - 1), build(depth - 1) }
end

---@param tree table
---@return integer
local function count(tree)
	return tree[1] and 1 + count(tree[1]) + count(tree[2]) or 1
end

---@type number
local scale = tonumber(os.getenv("UMA_BENCH_SCALE") or "1")
local kept, total = build(13), 0
for round = 1, math.max(1, 60 * scale) do
	local words = {}
	for i = 1, 1000 do
		words[i] = ("w"):rep(i % 60) .. round .. i
	end
	for word in table.concat(words, " "):gmatch("%S+") do
		total = total + #word
	end
	total = total + count(build(12))
end
print(total + count(kept))
