{% from 'map.jinja' import platform with context %}
packages:
  release: {{ grains.os | lower }}{{ grains.osmajorrelease }}
  wanted: {{ platform.packages | json }}
