{% from 'map.jinja' import site with context %}
{% macro allow(name, port, source='0.0.0.0/0') -%}
{name: {{ name }}, port: {{ port }}, source: {{ source }}}
{%- endmacro %}
firewall:
  rules:
{% for name, port in site.ports | dictsort %}
    - {{ allow(name, port) if name.startswith('http') else allow(name, port, '10.0.0.0/8') }}
{% endfor %}
