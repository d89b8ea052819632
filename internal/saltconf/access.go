package saltconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// Access are the options of who may call a master, and of salt-api.
type Access struct {
	PublisherACL          *value.Map    `opt:"publisher_acl" default:"{}" help:"What the machine's other users may run."`
	PublisherACLBlacklist *value.Map    `opt:"publisher_acl_blacklist" default:"{}" help:"The 'users' who may start no job, and the 'modules' that nobody may run."`
	SudoACL               bool          `opt:"sudo_acl" default:"false" help:"Hold those who use sudo to 'publisher_acl'."`
	ExternalAuth          *value.Map    `opt:"external_auth" default:"{}" help:"What the users of 'auto', 'file', 'ldap', 'pam' and 'sharedsecret' may run."`
	PermissiveACL         bool          `opt:"permissive_acl" default:"false" help:"Its entries for '*' also count for users who have their own."`
	SharedSecret          string        `opt:"sharedsecret" help:"The password of all users of 'sharedsecret'."`
	TokenExpire           time.Duration `opt:"token_expire" default:"43200" help:"The seconds that their logins last."`
	TokenExpireOverride   any           `opt:"token_expire_user_override" default:"false" help:"Who may ask salt-api for another length."`
	LDAP
	RestCherrypy        *value.Map `opt:"rest_cherrypy" help:"Serve salt-api's interface."`
	APIPIDFile          string     `opt:"api_pidfile" default:"/var/run/salt-api.pid" rooted:"true" help:"Holds the process id of salt-api."`
	NetapiEnableClients []string   `opt:"netapi_enable_clients" default:"[]" help:"The clients that it offers."`
}

// LDAP are the options of external_auth's back end ldap.
type LDAP struct {
	URI              string `opt:"auth.ldap.uri" help:"The directory's address, in place of the next three."`
	Server           string `opt:"auth.ldap.server" default:"localhost" help:"Its host."`
	Port             int    `opt:"auth.ldap.port" default:"389" range:"1 65535" help:"Its port."`
	TLS              bool   `opt:"auth.ldap.tls" default:"false" help:"Use ldaps."`
	StartTLS         bool   `opt:"auth.ldap.starttls" default:"false" help:"Use StartTLS."`
	NoVerify         bool   `opt:"auth.ldap.no_verify" default:"false" help:"Take any certificate."`
	BindDN           string `opt:"auth.ldap.binddn" help:"The account that searches, or without a password the user's own DN."`
	BindPassword     string `opt:"auth.ldap.bindpw" help:"The password of the account that searches."`
	BaseDN           string `opt:"auth.ldap.basedn" help:"Where it searches."`
	Scope            int    `opt:"auth.ldap.scope" default:"2" range:"0 2" help:"How deep."`
	Filter           string `opt:"auth.ldap.filter" help:"Finds the user."`
	GroupOU          string `opt:"auth.ldap.groupou" default:"Groups" help:"The unit that holds groups."`
	GroupClass       string `opt:"auth.ldap.groupclass" default:"posixGroup" help:"Their class."`
	AccountAttribute string `opt:"auth.ldap.accountattributename" default:"memberUid" help:"The attribute that names a member."`
	GroupAttribute   string `opt:"auth.ldap.groupattribute" default:"memberOf" help:"The attribute that names a user's groups."`
	ActiveDirectory  bool   `opt:"auth.ldap.activedirectory" default:"false" help:"Find groups by the user's DN."`
	PersonType       string `opt:"auth.ldap.persontype" default:"person" help:"The class of users, for that."`
	FreeIPA          bool   `opt:"auth.ldap.freeipa" default:"false" help:"Find groups by the next two."`
	GroupBaseDN      string `opt:"auth.ldap.group_basedn" help:"Where groups are searched for."`
	GroupFilter      string `opt:"auth.ldap.group_filter" help:"Finds a user's groups."`
}

// REST is what rest_cherrypy holds.
type REST struct {
	Host               string     `opt:"host" default:"0.0.0.0"`
	Port               int        `opt:"port" range:"0 65535"`
	DisableSSL         bool       `opt:"disable_ssl"`
	Cert               string     `opt:"ssl_crt"`
	Key                string     `opt:"ssl_key"`
	Chain              string     `opt:"ssl_chain"`
	RootPrefix         string     `opt:"root_prefix"`
	MaxBody            int        `opt:"max_request_body_size" default:"1048576" range:"1 33554432"`
	EnableSessions     bool       `opt:"enable_sessions" default:"true"`
	AuthorizedIPs      []string   `opt:"authorized_ips"`
	APIACL             *value.Map `opt:"api_acl"`
	WebhookURL         string     `opt:"webhook_url" default:"/hook"`
	WebhookDisableAuth bool       `opt:"webhook_disable_auth"`
	StatsDisableAuth   bool       `opt:"stats_disable_auth"`
	App                string     `opt:"app"`
	AppPath            string     `opt:"app_path" default:"/app"`
	Static             string     `opt:"static"`
	StaticPath         string     `opt:"static_path" default:"/static"`
	Favicon            string     `opt:"favicon"`
}

// harmlessREST tune or debug CherryPy.
const harmlessREST = "debug thread_pool queue_size socket_queue_size expire_responses log_access_file log_error_file collect_stats"

// REST reads rest_cherrypy, and reports whether it is set.
func (m *Master) REST() (rest REST, set bool, _ error) {
	if m.RestCherrypy.Len() == 0 {
		return rest, false, nil
	}
	known := strings.Fields(harmlessREST)
	var errs []error
	for o := range options(&rest) {
		given := m.RestCherrypy.Get(o.name())
		if known = append(known, o.name()); given == nil {
			given = parseDefault(o.tag.Get("default"), "")
		}
		if _, err := o.set(given); err != nil {
			errs = append(errs, m.Errorf("rest_cherrypy", "%s: %v", o.name(), err))
		}
	}
	for key := range m.RestCherrypy.All() {
		if name := value.Str(key); !slices.Contains(known, name) {
			errs = append(errs, m.Errorf("rest_cherrypy", "there is no option '%s'%s", name, suggest.Hint(name, known)))
		}
	}
	taken := strings.Fields("login logout token run minions jobs keys events stats")
	if first, _, _ := strings.Cut(strings.Trim(rest.WebhookURL, "/"), "/"); slices.Contains(taken, first) || strings.Contains(rest.WebhookURL, "//") || strings.Contains(rest.WebhookURL, "/.") {
		errs = append(errs, m.Errorf("rest_cherrypy", "webhook_url: '%s' is not a plain path, or is another route's; choose another", rest.WebhookURL))
	}
	if !m.RestCherrypy.Has("port") {
		errs = append(errs, m.Errorf("rest_cherrypy", "it needs a port"))
	}
	if !rest.DisableSSL && (rest.Cert == "" || rest.Key == "") {
		errs = append(errs, m.Errorf("rest_cherrypy", "it needs ssl_crt and ssl_key, or else disable_ssl"))
	}
	return rest, true, errors.Join(errs...)
}

func (m *Master) checkAccess() error {
	_, _, err := m.REST()
	errs := []error{err}
	for key, users := range m.ExternalAuth.All() {
		if err := m.checkBackend(value.Str(key), users); err != nil {
			errs = append(errs, m.Errorf("external_auth", "%s: %v", value.Str(key), err))
		}
	}
	for key := range m.PublisherACLBlacklist.All() {
		if key != "users" && key != "modules" {
			errs = append(errs, m.Errorf("publisher_acl_blacklist", "%v", expected("users or modules", key)))
		}
	}
	if slices.Contains(m.NetapiEnableClients, "ssh") {
		m.warnf("netapi_enable_clients", "Brine reaches no minion over SSH, and will refuse that client")
	}
	if (m.BrineAPICert == "") != (m.BrineAPICertKey == "") {
		errs = append(errs, m.Errorf("brine_api_cert", "it goes with brine_api_cert_key; set both or neither"))
	}
	return errors.Join(errs...)
}

func (m *Master) checkBackend(name string, users any) error {
	options, ok := users.(*value.Map)
	switch filetype := options.Text("^filetype"); {
	case !slices.Contains([]string{"auto", "file", "ldap", "pam", "sharedsecret"}, name) && m.BrinePlugins == "":
		return errors.New("Brine lacks this back end; it has auto, file, ldap, pam and sharedsecret; " + needsPlugins) //nolint:staticcheck // it begins with a name
	case !ok && users != nil:
		return expected("a mapping of users and groups", users)
	case name == "sharedsecret" && m.SharedSecret == "":
		return errors.New("it needs the option sharedsecret")
	case name == "file" && options.Text("^filename") == "":
		return errors.New("it needs ^filename")
	case filetype != "" && filetype != "text" && filetype != "htpasswd":
		return fmt.Errorf("^filetype must be text or htpasswd, not '%s'", filetype)
	case name == "pam" && m.BrinePlugins == "":
		m.warnf("external_auth", "pam: Brine checks the passwords of this machine's own accounts; for all of PAM, set brine_plugins: salt")
	case name == "auto":
		m.warnf("external_auth", "auto: anybody can log in, with any password")
	}
	return nil
}
