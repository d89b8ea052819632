package cisco

import "testing"

func TestLongName(t *testing.T) {
	for short, want := range map[string]string{
		"Gi1/0/1.5": "GigabitEthernet1/0/1.5", "Twe1/1": "TwentyFiveGigE1/1", "Tw1/1": "TwoGigabitEthernet1/1", "port-channel2": "Port-channel2",
		"mgmt0": "Management0", "nve1": "nve1", "sup-eth1(R)": "sup-eth1(R)", "Fa": "Fa", "": "",
	} {
		if got := LongName(short); got != want {
			t.Errorf("%q gives %q", short, got)
		}
	}
}
