package sitewire

// The calls about devices. Only the relay that holds a device may make them.
const (
	DeviceNewsCall   = "site/device/news"   // DeviceNews, nothing
	DeviceMemoryCall = "site/device/memory" // DeviceQuery, DeviceMemory
	DeviceConfigCall = "site/device/config" // DeviceQuery, Body
	DeviceLoginCall  = "site/device/login"  // DeviceQuery, HostLogin
)

// Limits on what is kept of a device, in bytes once compressed.
const (
	MaxDeviceConfig = 1 << 20
	MaxDeviceMemory = 4 << 20
	// ConfigsAtOnce is how many configurations one [DeviceNews] may carry.
	ConfigsAtOnce = 3
)

// Devices changes which devices a relay holds.
type Devices struct {
	Replace bool              `cbor:"1,keyasint,omitempty"` // drop every device that Set lacks
	Set     map[string]Device `cbor:"2,keyasint,omitempty"` // one without a Term is dropped
}

// Device is a relay's charge of one device.
type Device struct {
	// Term is new each time that the device is given to a relay.
	Term uint64 `cbor:"1,keyasint,omitempty"`
	Pins Pins   `cbor:"2,keyasint,omitzero"`
	// Host is set for a host with no agent, which has a [HostLogin].
	Host bool `cbor:"3,keyasint,omitempty"`
}

// HostLogin is how a relay gets into a host with no agent. The relay asks for it with each job, and never stores it.
type HostLogin struct {
	Host       string `cbor:"1,keyasint"`
	Port       int    `cbor:"2,keyasint,omitempty"`
	User       string `cbor:"3,keyasint"`
	Password   string `cbor:"4,keyasint,omitempty"`
	PrivateKey string `cbor:"5,keyasint,omitempty"`
	Passphrase string `cbor:"6,keyasint,omitempty"`
	Sudo       bool   `cbor:"7,keyasint,omitempty"`
	Timeout    int    `cbor:"8,keyasint,omitempty"` // seconds
	AcceptNew  bool   `cbor:"9,keyasint,omitempty"`
	Options    string `cbor:"10,keyasint,omitempty"` // a minion's, in YAML
}

// Pins are the host keys that a device and its jump hosts must show.
type Pins struct {
	// Round grows when an operator replaces or forgets them, which voids those of earlier rounds.
	Round uint64 `cbor:"1,keyasint,omitempty"`
	// Keys has the device's under "", and a jump host's under its address. Each is
	// a fingerprint or, if an operator gave one, a whole key.
	Keys map[string]string `cbor:"2,keyasint,omitempty"`
}

// DeviceMemory is what a relay remembers of a device. The masters keep it,
// unread, for the relay that takes the device over.
type DeviceMemory struct {
	Seq  uint64 `cbor:"1,keyasint,omitempty"` // grows with each change
	Data []byte `cbor:"2,keyasint,omitempty"`
}

// DeviceNews is what a relay has learnt of a device. It bears repeating.
type DeviceNews struct {
	ID      string        `cbor:"1,keyasint"`
	Term    uint64        `cbor:"2,keyasint"`
	Memory  DeviceMemory  `cbor:"3,keyasint"`
	Pins    Pins          `cbor:"4,keyasint,omitzero"`
	Configs []SavedConfig `cbor:"5,keyasint,omitempty"` // oldest first
}

// SavedConfig is a device's running configuration at one moment, secrets included.
type SavedConfig struct {
	Seq   uint64 `cbor:"1,keyasint"` // that of the memory which it was saved with
	Time  Time   `cbor:"2,keyasint"`
	Cause Cause  `cbor:"3,keyasint"`
	JID   string `cbor:"4,keyasint,omitempty"`
	User  string `cbor:"5,keyasint,omitempty"`
	Text  Body   `cbor:"6,keyasint,omitzero"`
}

// Cause says how a device came by a configuration.
type Cause string

// The causes.
const (
	FirstSeen  Cause = "first"
	Committed  Cause = "commit"
	RolledBack Cause = "rollback" // net.rollback, a restore, or a change that failed
	Reverted   Cause = "revert"   // a commit that was not confirmed
	Drifted    Cause = "drift"    // not through Brine
)

// DeviceQuery names a device and, for [DeviceConfigCall], a version in its history.
type DeviceQuery struct {
	ID      string `cbor:"1,keyasint"`
	Version int    `cbor:"2,keyasint,omitempty"`
}
