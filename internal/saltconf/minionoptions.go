package saltconf

// The options of a minion that no field of [Minion] declares. Those that
// templates and config.get read have a default.

const minionUnlisted = `include default_include conf_file config_dir __role environment append_domain id_function
	minion_id_caching minion_id_lowercase minion_id_remove_domain random_master master_shuffle
	verify_master_pubkey_sign always_verify_signature master_sign_key_name cmd_blacklist_glob cmd_whitelist_glob
	grains_blacklist grains_deep_merge=false enable_fqdns_grains=false skip_grains lock_saltenv=false pillar
	pillar_mask_output=true pillar_raise_on_missing gpg_decrypt_must_succeed=true renderer_blacklist renderer_whitelist
	mine_enabled=true mine_functions cmd_safe process_count_max=-1 multifunc_ordered
	enable_legacy_startup_events pass_to_ext_pillars schedule={} beacons={} schedule_returner return
	beacons_before_connect scheduler_before_connect startup_states="" sls_list=[] top_file="" grains_refresh_every
	extension_modules extmod_blacklist extmod_whitelist autoload_dynamic_modules clean_dynamic_modules
	master_tops_first=false disabled_requisites=[] global_state_conditions state_max_parallel state_queue=false backup_mode=""
	http_connect_timeout=20.0 http_request_timeout=3600.0 http_max_body=107374182400`

// minionBlocking would change what a function may do, or what it returns.
var minionBlocking = []group{
	{
		"Brine cannot switch modules off or swap them; remove it, and limit commands with cmd_blacklist_glob",
		`disable_modules whitelist_modules whitelist_state_modules providers={}`,
	},
	{
		"Brine takes no snapshots around states; remove it",
		`snapper_states`,
	},
	{
		"Brine takes its proxy from the environment; remove it, and set http_proxy and https_proxy there",
		`proxy_host=""`,
	},
	{
		"Brine runs functions as whoever starts it; remove it, and pass runas to commands",
		`sudo_user="" module_executors=|["direct_call"]`,
	},
	{
		"Brine takes Python grains only from the state tree; move them to _grains there",
		`grains_dirs`,
	},
	{
		"Brine has only Salt's current YAML loader; remove it",
		`use_yamlloader_old`,
	},
}

// agentBlocking ask a running minion for what the agent lacks.
var agentBlocking = []group{
	{
		"the agent has no event bus of its own; remove it, and react to events on the masters",
		`engines reactor event_return`,
	},
	{
		"the agent takes extensions only from the state tree; move them to _modules and _states there",
		`module_dirs states_dirs`,
	},
	{
		"the agent does not gather grains for each job; use grains_refresh_every",
		`grains_refresh_pre_exec`,
	},
	{
		"the agent tries the hosts in master in turn; list them there, and remove it",
		`master_type=str|failover|distributed master_uri_format=default discovery`,
	},
	{
		"the agent lets the system choose its address and port; remove it",
		`source_address source_interface_name source_publish_port source_ret_port`,
	},
	{
		"the agent always checks its master's key, over its own TLS; remove it",
		`open_mode ssl fips_mode`,
	},
	{
		"the agent sends no grains with its start event; remove it",
		`start_event_grains`,
	},
	{
		"the agent reads its config only from the usual files; remove it, and use include",
		`append_minionid_config_dirs`,
	},
}

var minionHarmless = []group{
	{
		"They tune how a minion connects and signs in. The agent has its own protocol, and keeps trying.",
		`transport=zeromq interface=0.0.0.0 ipv6=null acceptance_wait_time_max auth_retries auth_safemode auth_timeout
			auth_tries master_alive_interval master_failback master_failback_interval master_tries ping_interval
			random_reauth_delay random_startup_delay recon_default recon_max recon_randomize rejected_retry
			request_channel_timeout request_channel_tries resolve_dns_fallback retry_dns retry_dns_count return_retry_timer
			return_retry_timer_max return_retry_tries tcp_authentication_retries tcp_keepalive tcp_keepalive_cnt
			tcp_keepalive_idle tcp_keepalive_intvl tcp_reconnect_backoff zmq_filtering zmq_monitor disable_aes_with_tls
			encryption_algorithm signing_algorithm minion_sign_messages sign_pub_messages=false auto_accept`,
	},
	{
		"They tune Salt's processes, queues and caches, which Brine does not have.",
		`multiprocessing=true minion_jid_queue_hwm minion_memory_headroom
			minion_memory_max minion_restart_command restart_on_error modules_max_memory loop_interval ipc_mode
			ipc_write_buffer tcp_pub_port tcp_pull_port sock_pool_size max_event_size event_match_type cache cache_jobs
			cache_sreqs keys.cache_driver file_buffer_size=262144 salt_cp_chunk_size grains_cache grains_cache_expiration
			gpg_cache gpg_cache_backend gpg_cache_ttl pillar.cache_driver pillar_cache
			pillar_cache_backend pillar_cache_ttl roots_update_interval unique_jid pub_ret mine_return_job`,
	},
	{
		"Brine runs as whoever starts it, and makes its own folders. The agent does not start as root if user names another.",
		`user=root verify_env permissive_pki_access`,
	},
	{
		"Brine has one log, in one format, and none of Salt's telemetry.",
		logOptions + ` tracing metrics`,
	},
	{
		"They concern Salt's Python runtime.",
		`outputter_dirs render_dirs returner_dirs utils_dirs disable_returners cython_enable
			enable_zip_modules optimization_order features={} enable_gpu_grains update_restart_services update_url
			saltpip_allow_find_links saltpip_disable_pip_version_check saltpip_no_deps saltpip_no_index
			saltpip_use_pythonpath`,
	},
	{
		"They belong to masters or to a blocking option. Downloads always trust the system's certificates.",
		`snapper_states_config use_os_truststore proxy_port=0 proxy_username proxy_password
			on_demand_ext_pillar file_recv file_recv_max_size`,
	},
	{
		"They belong to masters, syndics, salt-ssh, thorium or winrepo, or Salt sets them itself.",
		winrepoOptions + ` winrepo_cache_expire_max winrepo_cache_expire_min winrepo_installer_cache_expire
			winrepo_source_dir autosign_timeout cluster_mode ext_job_cache publisher_acl publisher_acl_blacklist
			range_server resource_pillar_key ssh_merge_pillar syndic_finger syndic_retries thorium_interval thorium_roots
			thorium_top thoriumenv username password local=false use_master_when_local=false`,
	},
	{
		"They have no effect without a blocking option or a backend that Brine refuses.",
		gitOptions + ` gitfs_remotes azurefs_update_interval hgfs_update_interval minionfs_update_interval
			s3fs_update_interval svnfs_update_interval reactor_niceness
			reactor_refresh_interval reactor_worker_hwm reactor_worker_threads`,
	},
}

// gitOptions are those of gitfs and git_pillar, which only a master honours.
const gitOptions = `git_pillar_base git_pillar_branch git_pillar_depth git_pillar_disable_saltenv_mapping git_pillar_env
	git_pillar_fallback git_pillar_global_lock git_pillar_includes git_pillar_insecure_auth git_pillar_passphrase
	git_pillar_password git_pillar_privkey git_pillar_provider git_pillar_proxy git_pillar_pubkey
	git_pillar_ref_types git_pillar_refspecs git_pillar_root git_pillar_ssl_verify git_pillar_update_interval
	git_pillar_user git_pillar_verify_config gitfs_base gitfs_depth gitfs_disable_saltenv_mapping gitfs_fallback
	gitfs_global_lock gitfs_insecure_auth gitfs_mountpoint gitfs_passphrase gitfs_password gitfs_privkey
	gitfs_provider gitfs_proxy gitfs_pubkey gitfs_ref_types gitfs_refspecs gitfs_root gitfs_saltenv
	gitfs_saltenv_blacklist gitfs_saltenv_whitelist gitfs_ssl_verify gitfs_update_interval gitfs_user`
