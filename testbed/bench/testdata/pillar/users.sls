{% from 'map.jinja' import site, platform with context %}
users:
{% for team, members in site.teams | dictsort %}
  {% set base = 2000 + 100 * loop.index %}
  {% for name in members %}
  {{ name }}:
    uid: {{ base + loop.index }}
    email: {{ name }}@{{ site.domain }}
    groups: [{{ team }}{% if team == 'ops' %}, {{ platform.admin_group }}{% endif %}]
  {% endfor %}
{% endfor %}
