#!/bin/bash
# cloud.sh BIN CLOUD TOOLS: applies docs/examples/aws to moto, a simulation of AWS, in a sandbox.
# Moto starts no machine, so each instance's user data is run here, in folders of its own.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
bin=$1
PATH=$1:$3/bin:$PATH
export HOME=/srv AWS_ACCESS_KEY_ID=testing AWS_SECRET_ACCESS_KEY=testing AWS_EC2_METADATA_DISABLED=true
moto=http://127.0.0.1:5000

start moto "$2/bin/moto_server" -H 127.0.0.1 -p 5000
mkdir -p /etc/salt /srv/salt /srv/www /srv/joined
echo 'joined: {cmd.run: [name: "echo {{ grains.role }} >>/srv/joined/{{ grains.id }}"]}' >/srv/salt/web.sls
start master brine salt-master
cp "$bin/brine-agent" /srv/www
start www "$2/bin/python" -m http.server -d /srv/www -b 127.0.0.1 8000
has_site() { brine status --json | jq -e '.sites[0].relays[0].up'; }
within 60 has_site
within 120 curl -f $moto/moto-api/
within 60 curl -fI http://127.0.0.1:8000/brine-agent

cp -r "$(dirname "$0")/../../../docs/examples/aws" /srv/aws && cd /srv/aws
cat >moto.tf <<END
provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
  endpoints {
    ec2 = "$moto"
    iam = "$moto"
    sts = "$moto"
  }
}
END
cat >terraform.tfvars <<END
relays       = ["127.0.0.1"]
ami          = "ami-12c6146b"
agent_url    = "http://127.0.0.1:8000/brine-agent"
agent_sha256 = "$(sha256sum </srv/www/brine-agent | cut -c-64)"
END
cat >~/.terraformrc <<END
provider_installation {
  dev_overrides {
    "brinemesh/brine" = "$bin"
    "hashicorp/aws"   = "$(echo "$2"/plugins/*/hashicorp/aws/*/linux_*)"
  }
}
END
brine ca >/srv/ca.pem
key=$(brine apikey create --scope configure)
tf() { BRINE_URL=https://127.0.0.1:4510 BRINE_CA=/srv/ca.pem BRINE_TOKEN=$key tofu "$1" -no-color "${@:2}" >>/srv/tofu.log 2>&1; }

ec2() { curl -fsS $moto -H 'Authorization: AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/ec2/aws4_request' -d "Version=2016-11-15&Action=$1"; }
instances() { ec2 DescribeInstances | grep -o '<name>running' | wc -l; }
keys() { brine salt-key --out=json | jq -c 'with_entries(select(.value != []))'; }

# boot NAME: runs the user data that the cloud holds for an instance.
boot() {
	local id
	id=$(jq -r --arg name "$1" '.outputs.instances.value[$name]' terraform.tfstate)
	ec2 "DescribeInstanceAttribute&Attribute=userData&InstanceId=$id" | grep -oP '(?<=<value>)[^<]+' | base64 -d | install /dev/stdin "/srv/$id"
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -ec 'for dir in /etc/salt /var/cache/salt /var/log/salt /usr/local/bin; do mkdir -p $dir; mount -t tmpfs none $dir; done
		exec env -i PATH=/usr/bin:/bin "$0"' "/srv/$id" >>/srv/boot.log 2>&1
}
baselines() { [[ $(cat /srv/joined/* | wc -l) == "$1" ]]; }

tf apply -auto-approve
expect "the cloud has two instances" 2 "$(instances)"
tf plan -detailed-exitcode
boot web1
within 60 is_pending web1
echo "ok: a machine waits while the enrollment is off"
brine enable enrollment web >/dev/null
boot web2
within 90 baselines 2
expect "both have joined" '{"minions":["web1","web2"]}' "$(keys)"
expect "both have their baseline" "web web" "$(cat /srv/joined/web[12] | xargs)"

# The old agent keeps running, as on a machine that takes its time to stop.
first=$(brine salt-key --out=json -f web1)
tf apply -auto-approve -replace='aws_instance.web["web1"]'
expect "replacing an instance retires its key" '{"minions":["web2"]}' "$(keys)"
boot web1
within 90 baselines 3
[[ $(brine salt-key --out=json -f web1) != "$first" ]] || fail "web1 has its old key"
expect "its successor joins under the same id" "web1: True" "$(brine salt --out=txt web1 test.ping)"

tf destroy -auto-approve
expect "destroy ends the instances" 0 "$(instances)"
expect "destroy retires their keys" '{}' "$(keys)"
