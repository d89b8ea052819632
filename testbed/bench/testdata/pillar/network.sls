{% set address = grains.ipv4 | reject('equalto', '127.0.0.1') | first %}
network:
  address: {{ address }}
  gateway: {{ address.split('.')[:3] | join('.') }}.254
  search: {{ grains.fqdn.partition('.')[2] }}
