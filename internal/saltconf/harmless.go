package saltconf

// harmless lists the master options that are accepted and change nothing, with
// the reason. Those that templates read have a default.
var harmless = []group{
	{
		"They tune Salt's processes, queues and sockets, which Brine does not have.",
		`worker_pools worker_pools_enabled worker_threads master_async_mworker master_mworker_max_inflight zmq_backlog
			zmq_filtering zmq_monitor pub_hwm pub_server_write_queue_size publish_drain_timeout publish_timeout
			sock_pool_size ipc_mode ipc_write_buffer tcp_keepalive tcp_keepalive_cnt tcp_keepalive_idle
			tcp_keepalive_intvl tcp_master_pub_port tcp_master_publish_pull tcp_master_pull_port tcp_master_workers
			event_publisher_niceness event_return_niceness fileserver_update_niceness maintenance_niceness
			mworker_niceness mworker_queue_niceness pub_server_niceness reactor_niceness req_server_niceness
			max_open_files max_event_size maintenance_interval con_cache cache_sreqs dummy_pub serial
			auth_mode salt_cp_chunk_size salt_event_pub_hwm event_publisher_pub_hwm zmq_heartbeat_ivl
			zmq_heartbeat_timeout ipc_so_rcvbuf ipc_so_sndbuf ipc_so_backlog batch_manager_loop_interval`,
	},
	{
		"They tune Salt's caches. Brine sees an edit at once, and renders pillar for each request.",
		`fileserver_interval fileserver_list_cache_time fileserver_limit_traversal fileserver_verify_config
			fileserver_events roots_update_interval pillar_cache pillar_cache_backend pillar_cache_ttl pillar.cache_driver
			gpg_cache gpg_cache_backend gpg_cache_ttl memcache_debug memcache_expire_seconds memcache_full_cleanup
			memcache_max_items key_cache enforce_mine_cache preserve_minion_cache job_cache_store_endtime grains_cache
			grains_cache_expiration`,
	},
	{
		"Each minion has a session key of its own, and presence comes from its connection.",
		`publish_session rotate_aes_key ping_on_rotate request_server_aes_session detect_remote_minions
			remote_minions_port`,
	},
	{
		"Every result is proved by a key that only its minion has, and jobs are signed with SHA-224, which all minions take.",
		`require_minion_sign_messages drop_messages_signature_fail publish_signing_algorithm=PKCS1v15-SHA1`,
	},
	{
		"Brine makes its own folders.",
		`verify_env`,
	},
	{
		"Brine has one log, in one format, and none of Salt's telemetry.",
		logOptions + ` key_logfile master_stats master_stats_event_iter tracing metrics`,
	},
	{
		"They thin out Salt's events and job records, or make its job ids unique, as Brine's always are.",
		`auth_events auth_events_pend_autosign_grains auth_events_autosign_grains minion_data_cache_events
			event_match_type runner_returns unique_jid`,
	},
	{
		"They concern Salt's Python runtime and the master's own grains.",
		`extension_modules extmod_blacklist extmod_whitelist clean_dynamic_modules cython_enable optimization_order
			enable_gpu_grains enable_fqdns_grains features http_connect_timeout http_max_body http_request_timeout
			use_os_truststore search pillar_version`,
	},
	{
		"They apply to states that run on the master itself, which Brine does not do.",
		`saltenv=null environment lock_saltenv=false test=false file_client=local local=true master_roots
			master_tops_first state_max_parallel thorium_interval thorium_roots thorium_top thoriumenv`,
	},
	{
		"Minions decide whether to mask pillar in their output, and may never ask for a source of their choice.",
		`pillar_mask_output=true on_demand_ext_pillar`,
	},
	{
		"Only `brine ssh` reads them, and not the master.",
		`roster_file roster_defaults ssh_user ssh_port ssh_passwd ssh_priv_passwd ssh_sudo ssh_sudo_user ssh_timeout`,
	},
	{
		"They belong to salt-ssh's Python and OpenSSH, winrepo, queues, range or the pass renderer, which Brine does not use.",
		winrepoOptions + ` ssh_config_file ssh_identities_only ssh_keepalive ssh_keepalive_count_max ssh_keepalive_interval
			ssh_list_nodegroups ssh_log_file ssh_scan_ports ssh_scan_timeout
			ssh_use_home_key regen_thin thin_exclude_saltexts thin_extra_mods
			thin_saltext_allowlist thin_saltext_blocklist min_extra_mods roster sqlite_queue_dir
			queue_dirs range_server pass_dir pass_gnupghome pass_strict_fetch pass_variable_prefix`,
	},
	{
		"Brine has its own Git client, which fetches only the tips of branches and tags, and keeps no clone to lock.",
		`gitfs_provider gitfs_depth gitfs_global_lock gitfs_pubkey gitfs_refspecs git_pillar_provider git_pillar_depth
			git_pillar_global_lock git_pillar_pubkey git_pillar_refspecs git_pillar_verify_config git_pillar_disable_saltenv_mapping`,
	},
	{
		"They have no effect without a blocking option or a backend that Brine refuses.",
		`hgfs_base hgfs_branch_method hgfs_mountpoint hgfs_root hgfs_saltenv_blacklist hgfs_saltenv_whitelist
			hgfs_update_interval svnfs_branches svnfs_mountpoint svnfs_root svnfs_saltenv_blacklist svnfs_saltenv_whitelist
			svnfs_tags svnfs_trunk svnfs_update_interval minionfs_blacklist minionfs_env minionfs_mountpoint
			minionfs_update_interval minionfs_whitelist s3fs_update_interval azurefs_update_interval
			syndic_event_forward_timeout syndic_failover syndic_forward_all_events syndic_jid_forward_cache_hwm
			syndic_log_file syndic_pidfile syndic_wait syndic_master_port reactor_refresh_interval reactor_worker_hwm
			reactor_worker_threads event_return_queue
			event_return_queue_max_seconds cluster_auto_replace_voters cluster_demote_cooldown cluster_encryption_algorithm
			cluster_isolated_filesystem cluster_key_pass cluster_max_log_size cluster_max_voters cluster_min_voters
			cluster_mode cluster_pki_dir cluster_pool_port cluster_pub_fingerprint cluster_secret
			cluster_voter_health_check_interval cluster_voter_timeout file_recv_max_size
			eauth_tokens eauth_tokens.cache_driver eauth_tokens.cluster_id client_acl_verify
			keep_acl_in_token auth.ldap.anonymous auth.ldap.minion_stripdomains django_auth_path django_auth_settings rest_timeout`,
	},
}

// Options that are harmless to masters and minions alike.
const (
	logOptions = `log_datefmt log_datefmt_logfile log_fmt_console log_fmt_jid log_fmt_logfile log_fmt_minion_id
		log_granular_levels log_level_logfile=null log_rotate_backup_count log_rotate_max_bytes`
	winrepoOptions = `winrepo_branch winrepo_cachefile winrepo_depth winrepo_dir winrepo_dir_ng winrepo_fallback winrepo_insecure_auth
		winrepo_passphrase winrepo_password winrepo_privkey winrepo_proxy winrepo_pubkey winrepo_refspecs
		winrepo_remotes winrepo_remotes_ng winrepo_ssl_verify winrepo_user`
)
