# Joins this machine to Brine. It holds a token: keep it secret.
# The machine's id is $env:BRINE_ID, or else the one that it has, or else its name.
$ErrorActionPreference = 'Stop'

# VARIABLES

$conf = Join-Path $env:ProgramData 'Salt Project/Salt/conf'
$utf8 = New-Object Text.UTF8Encoding $false

function Get-Download($path) {
    if (-not $download) { throw "The $software is not installed: put it in the image, or give the enrollment a download." }
    Invoke-WebRequest -UseBasicParsing -Uri $download -OutFile $path
    if ((Get-FileHash -Algorithm SHA256 $path).Hash -ne $sha256) {
        Remove-Item $path
        throw "$download does not have the enrollment's sha256."
    }
}

function Set-Config {
    $idFile = Join-Path $conf 'minion_id'
    $id = $env:BRINE_ID
    if (-not $id -and (Test-Path $idFile)) { $id = (Get-Content -Raw $idFile).Trim() }
    if (-not $id) { $id = [Net.Dns]::GetHostName().ToLower() }
    $nonce = [Guid]::NewGuid().ToString('N')
    $hash = [Security.Cryptography.SHA256]::Create().ComputeHash($utf8.GetBytes("${token}:${id}:${nonce}"))
    $proof = -join ($hash | ForEach-Object { $_.ToString('x2') })
    New-Item -ItemType Directory -Force (Join-Path $conf 'minion.d') | Out-Null
    [IO.File]::WriteAllText($idFile, "$id`n", $utf8)
    [IO.File]::WriteAllText((Join-Path $conf 'minion.d/brine.conf'), "$config`n  brine_ticket: `"${enrollment}:${nonce}:${proof}`"`n", $utf8)
    $id
}

if ($software -eq 'minion') {
    if (-not (Get-Service salt-minion -ErrorAction SilentlyContinue)) {
        $installer = Join-Path $env:TEMP 'salt-minion-setup.exe'
        Get-Download $installer
        $setup = Start-Process -Wait -PassThru $installer -ArgumentList '/S', '/start-minion=0'
        if ($setup.ExitCode -ne 0) { throw "The minion's installer exited with $($setup.ExitCode)." }
    }
    $id = Set-Config
    Restart-Service salt-minion
} else {
    $folder = Join-Path $env:ProgramFiles 'Brine'
    $agent = Join-Path $folder 'brine-agent.exe'
    New-Item -ItemType Directory -Force $folder | Out-Null
    if (-not (Test-Path $agent)) { Get-Download $agent }
    $id = Set-Config
    # The agent is no Windows service, so a task keeps it running.
    $action = New-ScheduledTaskAction -Execute $agent -Argument "-c `"$conf`""
    $settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit 0 -RestartCount 999 -RestartInterval (New-TimeSpan -Minutes 1)
    Register-ScheduledTask brine-agent -Force -User SYSTEM -Action $action -Settings $settings -Trigger (New-ScheduledTaskTrigger -AtStartup) | Out-Null
    Start-ScheduledTask brine-agent
}
Write-Output "brine: $id is joining by the enrollment $enrollment"
