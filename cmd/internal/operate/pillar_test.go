package operate_test

import (
	"encoding/json"
	"testing"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

func TestPillarExplain(t *testing.T) {
	m := fakemaster.Start(t)
	m.Pillar = client.PillarExplanation{Found: true, Value: json.RawMessage("81"), Steps: []client.PillarStep{
		{Source: "SLS", File: "/p/a.sls", Line: 3, Key: "app:port", Value: json.RawMessage("80"), Effect: "overridden"},
		{Source: "cmd_json", Key: "app:port", Value: json.RawMessage("81"), Effect: "set"},
	}}
	check(t,
		step{Args: "pillar explain web1 app:port", Out: "app:port = 81\n\nEFFECT      WHERE       VALUE\noverridden  /p/a.sls:3  80\nset         cmd_json    81\n"},
		step{Args: "pillar explain web1 app:port --json", Out: `{...  "found": true,..."line": 3,...`},
	)
	m.Pillar = client.PillarExplanation{Nearby: []string{"app:port", "app:user"}}
	check(t,
		step{Args: "pillar explain web1 app:prot", Err: "did you mean 'app:port'?", Code: 1},
		step{Args: "pillar explain web1 app:workers", Err: "it has app:port, app:user", Code: 1},
	)
	m.Pillar.Errors = []string{"a.sls:1:4: 'x' is undefined"}
	check(t, step{Args: "pillar explain web1 app", Err: "fails to render:\na.sls:1:4", Code: 1})
}
