{% if folder != "." %}
cd {{ folder }}
{% endif %}
for commit in {{ commits | join(" ") }}; do git checkout -q $commit; time ({{ command }}); done
