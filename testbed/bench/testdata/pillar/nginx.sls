{% from 'map.jinja' import site, platform with context %}
nginx:
  user: {{ platform.web_user }}
  workers: {{ grains.num_cpus }}
  sites:
{% for name in site.sites %}
    {{ name }}:
      server_name: {{ name }}.{{ site.domain }}
      listen: {{ site.ports.https }}
      upstream: 127.0.0.1:{{ 8000 + loop.index }}
{% endfor %}
