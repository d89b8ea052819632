base:
  '*':
    - common
    - users
    - network
    - firewall
    - monitoring
  'os_family:Debian':
    - match: grain
    - packages
  'G@roles:web and web*':
    - nginx
  'roles:cache':
    - match: grain
    - cache
  'db*':
    - database
