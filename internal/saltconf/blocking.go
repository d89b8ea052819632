package saltconf

const useFolders = "check the files out into a folder, and list that in file_roots"

// blocking lists the master options that ask for what Brine lacks, with the
// cure. Each is refused unless it has its default, which is empty or false
// where none is given.
var blocking = []group{
	{
		"Brine lacks Mercurial and Subversion sources; " + useFolders,
		`hgfs_remotes svnfs_remotes`,
	},
	{
		"Brine runs no engines; remove it, and use the option reactor, or follow brine events from a program of yours",
		`engines`,
	},
	{
		"Brine reads rights only from publisher_acl and external_auth; move them there",
		`client_acl client_acl_blacklist eauth_acl_module auth.enable_expanded_auth_matching`,
	},
	{
		"Brine always checks the password; remove it",
		`auth.ldap.auth_by_group_membership_only`,
	},
	{
		"of salt-api's servers, Brine has rest_cherrypy, without the ssh client; configure that",
		`rest_tornado rest_wsgi netapi_allow_raw_shell`,
	},
	{
		"Brine always keeps every job itself; remove it, and for a copy elsewhere set master_job_cache",
		`job_cache=true return archive_jobs`,
	},
	{
		"Brine always keeps grains and mine data, in its own store; remove it",
		`minion_data_cache=true cache=localfs keys.cache_driver=localfs_key`,
	},
	{
		"relays take the place of syndics; remove it, and run brine relay at each site",
		`order_masters syndic_master=masterofmasters`,
	},
	{
		"Brine's masters form their own cluster; remove it, and join them with brine token create master",
		`cluster_id cluster_peers`,
	},
	{
		"minions cannot upload files; remove it",
		`file_recv`,
	},
	{
		"Brine never lets a new key replace an accepted one; remove it, and set auto_accept",
		`open_mode`,
	},
	{
		"a minion may always withdraw its own key; remove it",
		`allow_minion_key_revoke=true`,
	},
	{
		"Brine reads only keys without a passphrase; decrypt the key with openssl rsa, and remove it",
		`key_pass signing_key_pass`,
	},
	{
		"Brine speaks only Salt's default protocol, version 3 over ZeroMQ or plain TCP; remove it here, and from the minions",
		`transport=zeromq|tcp ssl disable_aes_with_tls minimum_auth_version=3 fips_mode discovery`,
	},
	{
		"Salt has dropped it too; use master_tops with ext_nodes, and brine_plugins",
		`external_nodes`,
	},
	{
		"Brine has only the renderers jinja, yaml, json and gpg, and cannot switch them off; remove it",
		`renderer_whitelist renderer_blacklist use_yamlloader_old`,
	},
	{
		"a value that cannot be decrypted is always an error; remove it",
		`gpg_decrypt_must_succeed=true`,
	},
	{
		"Brine reaches no minion over SSH; remove it, and install a minion or brine-agent there",
		`enable_ssh_minions`,
	},
}
