# This state writes only inside the folder of `brine dev`.
motd:
  file.managed:
    - name: {{ opts.root_dir }}/motd
    - source: salt://motd/motd.jinja
    - template: jinja
    - context:
        greeting: {{ pillar.greeting | json }}
