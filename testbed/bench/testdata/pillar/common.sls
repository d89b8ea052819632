{% from 'map.jinja' import site with context %}
host:
  name: {{ grains.host }}.{{ site.domain }}
  memory: {{ grains.mem_total }}
  size: {{ 'large' if grains.num_cpus > 4 else 'small' }}
ntp:
  servers: {{ site.ntp | json }}
