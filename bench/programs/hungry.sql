-- A sort, a hashed grouping and a hash join, all in memory. Only the last line prints.
\o /dev/null
SET work_mem = '512MB';
SET enable_mergejoin = off;
CREATE TEMPORARY VIEW items AS
	SELECT n::bigint * 7919 % 1000003 AS key, repeat(n::text, 20) AS note
	FROM generate_series(1, :rows) AS n;
SELECT count(note) FROM (SELECT note FROM items ORDER BY key OFFSET 0) AS sorted;
SELECT count(last) FROM (SELECT max(note) AS last FROM items GROUP BY key) AS grouped;
SELECT sum(length(a.note) + length(b.note))
	FROM (TABLE items OFFSET 0) AS a JOIN (TABLE items OFFSET 0) AS b USING (key);
\o
SELECT 'backend ' || pg_backend_pid();
