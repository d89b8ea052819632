domain: example.com
ntp: [0.ntp.example.com, 1.ntp.example.com]
ports: {ssh: 22, http: 80, https: 443, metrics: 9100}
teams:
  ops: [op1, op2, op3, op4]
  web: [dev1, dev2, dev3, dev4, dev5, dev6]
  data: [dba1, dba2]
sites: [shop, blog, docs, status, api]
