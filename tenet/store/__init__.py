"""The SQL record: tables, migrations, and a module of queries for each topic."""
