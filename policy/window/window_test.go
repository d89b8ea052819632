package window_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/policy/window"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04 -07", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestALineAcrossDaylightSaving(t *testing.T) {
	for _, c := range []struct{ line, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", "2027-03-27 00:00 +01", "27 02:30 +01, 28 03:00 +02, 29 02:30 +02"},
		{"15,45 2 * * *", "Europe/Berlin", "2027-03-28 00:00 +01", "28 03:00 +02, 29 02:15 +02, 29 02:45 +02"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30 03:00 +02", "31 02:30 +02, 01 02:30 +01, 02 02:30 +01"},
		{"30 * * * *", "Europe/Berlin", "2027-10-31 02:00 +02", "31 02:30 +02, 31 02:30 +01, 31 03:30 +01"},
		{"30 1 * * 7", "America/New_York", "2027-11-07 01:10 -05", "14 01:30 -05, 21 01:30 -05, 28 01:30 -05"},
		{"@daily", "America/Santiago", "2027-09-03 12:00 -04", "04 00:00 -04, 05 01:00 -03, 06 00:00 -03"},
		{"0 3 29 2 *", "", "2027-01-01 00:00 +00", "29 03:00 +00, 29 03:00 +00, 29 03:00 +00"},
	} {
		line, err := window.ParseCron(c.line, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for now := at(t, c.from); len(got) < 3; {
			now = line.Next(now)
			got = append(got, now.Format("02 15:04 -07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q in %s from %s gives %q, want %s", c.line, c.zone, c.from, got, c.want)
		}
	}
}

func TestAWindowIsOpenFromItsStartToJustBeforeItsEnd(t *testing.T) {
	nights, err := window.New("0 23 * * sat", "Europe/Berlin", 4*time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	for now, want := range map[string]string{
		"2027-03-27 22:59 +01": "2027-03-27 23:00 +01",
		"2027-03-27 23:00 +01": "2027-03-27 23:00 +01",
		"2027-03-28 03:59 +02": "2027-03-28 03:59 +02", // the clocks have jumped meanwhile
		"2027-03-28 04:00 +02": "2027-04-03 23:00 +02",
	} {
		if got := nights.Opens(at(t, now)); !got.Equal(at(t, want)) || nights.Open(at(t, now)) != (now == want) {
			t.Errorf("at %s it opens at %s, want %s", now, got, want)
		}
	}
}

func TestADailyLineComesOnceEachDayInAnyZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"Europe/London", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kolkata"} {
		for hour := range 4 {
			line, err := window.ParseCron(time.Date(0, 1, 1, hour, random.IntN(60), 0, 0, time.UTC).Format("4 15 * * *"), zone)
			if err != nil {
				t.Fatal(err)
			}
			for day, now := 0, line.Next(at(t, "2027-01-01 12:00 +00")); day < 360; day++ {
				next := line.Next(now)
				if next.YearDay() != now.YearDay()+1 {
					t.Fatalf("%s is followed by %s", now, next)
				}
				now = next
			}
		}
	}
}

func TestAFaultIsNamed(t *testing.T) {
	for want, c := range map[string]struct {
		line, zone string
		length     time.Duration
	}{
		`zone "Europe/Berln"`: {"@daily", "Europe/Berln", time.Hour},
		`zone "Local"`:        {"@daily", "Local", time.Hour},
		"cron '0 25 * * *'":   {"0 25 * * *", "", time.Hour},
		"five fields":         {"TZ=UTC", "", time.Hour},
		"no time of day":      {"@every 1h", "", time.Hour},
		"never comes":         {"0 0 30 2 *", "", time.Hour},
		"duration 0s":         {"@daily", "", 0},
	} {
		if _, err := window.New(c.line, c.zone, c.length); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParseCron(f *testing.F) {
	f.Add("*/5 2-4 1,15 * 6-7", "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text, zone string) {
		from := time.Unix(1_800_000_000, 0)
		if line, err := window.ParseCron(text, zone); err == nil && !line.Next(from).After(from) {
			t.Errorf("%q does not move on from %s", text, from)
		}
	})
}
