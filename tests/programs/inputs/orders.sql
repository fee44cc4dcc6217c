CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, amount REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
INSERT INTO orders SELECT i, printf('customer-%d', i * 7919 % 503), i % 97 FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT count(*), max(length(ids)) FROM (SELECT group_concat(hex(id)) AS ids FROM orders GROUP BY customer);
