-- Fills, indexes, sorts and rewrites an in-memory table.
CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, body TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
INSERT INTO item SELECT i, i * 7919 % 101, printf('%d%.*c', i * 31 % 9973, i % 300, 'x') FROM n;
CREATE INDEX by_body ON item(body);
UPDATE item SET body = body || body WHERE id % 5 = 0;
DELETE FROM item WHERE id % 3 = 0;
VACUUM;
SELECT kind, count(*), length(group_concat(body)), max(body) FROM item GROUP BY kind ORDER BY kind;
SELECT count(*) FROM item AS a JOIN item AS b USING (body);
PRAGMA integrity_check;
