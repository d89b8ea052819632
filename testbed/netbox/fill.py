"""Fills an empty NetBox for run.sh, and writes a token of each version."""

from pathlib import Path

from core.models import ObjectType
from dcim import models as dcim
from extras.models import CustomField
from ipam.models import IPAddress, Prefix
from users.models import Token, User
from virtualization.models import VirtualMachine, VMInterface

driver = CustomField.objects.create(name="napalm_driver", type="text")
driver.object_types.set([ObjectType.objects.get_for_model(dcim.Platform)])
platform = dcim.Platform.objects.create(
    name="EOS", slug="eos", custom_field_data={"napalm_driver": "eos"}
)
site = dcim.Site.objects.create(name="Oslo", slug="oslo")
maker = dcim.Manufacturer.objects.create(name="Maker", slug="maker")
model = dcim.DeviceType.objects.create(manufacturer=maker, model="Box", slug="box")
switch = dcim.DeviceRole.objects.create(name="Switch", slug="switch")
server = dcim.DeviceRole.objects.create(name="Server", slug="server")

common = {"site": site, "device_type": model, "platform": platform}
switches = [
    dcim.Device.objects.create(name=f"sw{n}", role=switch, **common)
    for n in range(1, 26)
]
dcim.Device.objects.create(name="spare", role=switch, status="planned", **common)
dcim.Device.objects.create(name="host1", role=server, **common)

ports = [
    dcim.Interface.objects.create(device=switches[0], name=f"eth{n}", type="1000base-t")
    for n in range(5)
]
far = dcim.Interface.objects.create(device=switches[1], name="eth0", type="1000base-t")
dcim.Cable(a_terminations=[ports[1]], b_terminations=[far]).save()
switches[0].primary_ip4 = IPAddress.objects.create(
    address="192.0.2.1/24", assigned_object=ports[0]
)
switches[0].save()
for n in range(3):
    Prefix.objects.create(prefix=f"198.51.100.{64 * n}/26", scope=site)

machine = VirtualMachine.objects.create(name="vm1", site=site)
port = VMInterface.objects.create(virtual_machine=machine, name="eth0")
IPAddress.objects.create(address="192.0.2.2/24", assigned_object=port)

user = User.objects.create(username="ops", is_superuser=True)
Path("token.v1").write_text(Token.objects.create(user=user, version=1).token)
token = Token.objects.create(user=user, version=2)
Path("token.v2").write_text(f"nbt_{token.key}.{token.token}")
