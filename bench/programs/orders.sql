-- Fills and indexes a table, queries it with strings and sorts, and rewrites part of it.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, note TEXT, amount INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
INSERT INTO orders
SELECT i, 'customer' || (i * 7919 % 5000), printf('%.*c', 20 + i % 200, 'x'), i * 31 % 1000 FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT count(*), sum(length(notes))
FROM (SELECT group_concat(upper(note)) AS notes FROM orders GROUP BY customer);
UPDATE orders SET note = replace(note, 'xx', 'yzy') WHERE id % 3 = 0;
DELETE FROM orders WHERE amount < 300;
SELECT count(DISTINCT note || customer) FROM orders;
