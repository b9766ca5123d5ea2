"""Formats the queries of a reporting tool."""

import zlib

import sqlparse

QUERIES = [
    """select c.id, c.name, sum(o.total) as spent, count(*) as orders, max(o.placed_at) latest
    from customers c join orders o on o.customer_id = c.id left join refunds r on r.order_id = o.id
    where o.placed_at >= '2024-01-{n:02}' and (r.id is null or r.amount < {n}0) -- small ones
    group by c.id, c.name having sum(o.total) > {n}00 order by spent desc limit 50;""",
    """update stock set level = case when level > {n} then level - {n} else 0 end, checked = now()
    where item_id in (select item_id from order_lines where order_id = 4{n});""",
    "insert into events (kind, payload, at) values ('sale', 'item {n}', now()), ('view', 0, 0);",
]

texts = [query.format(n=n) for n in range(1, 31) for query in QUERIES]
formatted = [sqlparse.format(text, reindent=True, keyword_case="upper") for text in texts]
print(zlib.crc32("".join(formatted).encode()))
