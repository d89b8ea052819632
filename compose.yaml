# Three masters and a relay on one machine. docs/install.md shows how the tokens are made.
name: brine

x-brine: &brine
  image: localhost/brine
  pull_policy: never
  restart: on-failure

services:
  master1:
    <<: *brine
    command: master --data /var/lib/brine --listen 172.30.45.11
    networks: {default: {ipv4_address: 172.30.45.11}}
    volumes: ["master1:/var/lib/brine"]
  master2:
    <<: *brine
    command: master --data /var/lib/brine --listen 172.30.45.12 --join=${MASTER2_TOKEN:-}
    networks: {default: {ipv4_address: 172.30.45.12}}
    volumes: ["master2:/var/lib/brine"]
  master3:
    <<: *brine
    command: master --data /var/lib/brine --listen 172.30.45.13 --join=${MASTER3_TOKEN:-}
    networks: {default: {ipv4_address: 172.30.45.13}}
    volumes: ["master3:/var/lib/brine"]
  relay:
    <<: *brine
    command: relay --data /var/lib/brine --join=${RELAY_TOKEN:-}
    networks: {default: {ipv4_address: 172.30.45.21}}
    volumes: ["relay:/var/lib/brine"]
    ports: ["4505:4505", "4506:4506", "4506:4506/udp"]

networks:
  default:
    ipam:
      config: [{subnet: 172.30.45.0/24}]

volumes:
  master1:
  master2:
  master3:
  relay:
