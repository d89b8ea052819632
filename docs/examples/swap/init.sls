{#- Swaps salt-minion for brine-agent on a host with systemd, or back with pillar='{swap_to: salt-minion}'.
    Put the agent beside this file, as brine-agent-x86_64 or brine-agent-aarch64. #}
{%- set wanted = pillar.get('swap_to', 'brine-agent') %}
{%- if wanted not in ['brine-agent', 'salt-minion'] %}
{{ raise('swap_to must be brine-agent or salt-minion') }}
{%- endif %}
{%- set running = 'salt-minion' if wanted == 'brine-agent' else 'brine-agent' %}

{%- if wanted == 'brine-agent' %}
/usr/local/bin/brine-agent:
  file.managed:
    - source: salt://{{ tpldir }}/brine-agent-{{ grains.cpuarch }}
    - mode: '0755'
    - require_in: [cmd: swap]

/etc/systemd/system/brine-agent.service:
  file.managed:
    - contents: |
        [Unit]
        Description=Brine agent
        After=network-online.target
        Wants=network-online.target

        [Service]
        ExecStart=/usr/local/bin/brine-agent -c {{ salt['file.dirname'](opts.conf_file) }}
        Restart=always
        RestartSec=2
        KillMode=process

        [Install]
        WantedBy=multi-user.target
    - require_in: [cmd: swap]
{%- endif %}

/usr/local/sbin/brine-swap:
  file.managed:
    - source: salt://{{ tpldir }}/swap.sh
    - mode: '0755'
    - require_in: [cmd: swap]

{#- In a unit of its own, the script outlives the daemon that it stops. #}
swap:
  cmd.run:
    - name: >-
        systemd-run --unit brine-swap --collect /usr/local/sbin/brine-swap
        {{ running }} {{ wanted }} '{{ opts.cachedir }}' {{ pillar.get('swap_seconds', 60) | int }}
    - unless: systemctl is-active --quiet {{ wanted }}
