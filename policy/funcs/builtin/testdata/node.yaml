# The node on which calls.txt runs.
grains:
  id: web1
  os: Debian
  os_family: Debian
  osmajorrelease: 12
  roles: [cache, web]
  site: {region: eu-west, racks: [{a: 1}, {b: 2}]}
  ipv4: [192.0.2.7]
  ipv6: []
  serialnumber: ABCDEFGH
  shared: grain
pillar:
  app: {port: 8080, hosts: [a, b], tls: {enabled: true, ca: null}}
  tier: gold
  shared: pillar
  limits: {files: 2}
  app.user: www
opts:
  id: web1
  limits: {procs: 1}
  app.mode: fast
  nodegroups: {front: web*}
