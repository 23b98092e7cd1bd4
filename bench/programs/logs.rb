# Writes a web server's log, parses it, and reports on each visitor.

Request = Struct.new(:visitor, :path, :query, :bytes)
LINE = /\A(\S+) "GET ([^?]+)\?(\S+)" (\d+) "[^"]*"\z/
SECTIONS = %w[articles images products search accounts].freeze

def log_line(random)
  path = Array.new(random.rand(1..6)) { SECTIONS.sample(random:) }.join("/")
  query = Array.new(random.rand(1..8)) { |i| "key#{i}=#{random.rand(100_000)}" }.join("&")
  agent = "Browser/#{random.rand(100)} " * random.rand(1..12)
  %(visitor#{random.rand(500)} "GET /#{path}?#{query}" #{random.rand(50_000)} "#{agent}")
end

def parse(line)
  visitor, path, query, bytes = LINE.match(line).captures
  Request.new(visitor, path, query.split("&").to_h { |pair| pair.split("=") }, bytes.to_i)
end

random = Random.new(1)
(3 * Float(ENV.fetch("UMA_BENCH_SCALE", "1"))).ceil.times do
  requests = Array.new(5000) { log_line(random) }.map { |line| parse(line) }
  requests.group_by(&:visitor).sort.each do |visitor, own|
    keys = own.flat_map { |request| request.query.keys }.tally
    puts "#{visitor} #{own.sum(&:bytes)} #{own.map(&:path).uniq.sort.join(',')} #{keys}"
  end
end
