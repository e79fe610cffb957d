-- Runs one `warpsmith lsp` for each project folder, and tells it when the user trusts that folder.
local config = require('warpsmith.config')

local M = {}

---@param message string
function M.complain(message)
  vim.notify('warpsmith: ' .. message, vim.log.levels.ERROR)
end

--- The nearest folder with either marker. Given as a list, the first would win however far away it is.
---@param path string
---@return string
local function root_of(path)
  local project = vim.fs.root(path, function(name)
    return name == 'warpsmith.json' or name == '.git'
  end)
  return project or vim.fs.dirname(path)
end

---@type table<integer, boolean> By client
local trusted = {}

---@param client vim.lsp.Client
---@return boolean
function M.is_trusted(client)
  return trusted[client.id] == true
end

--- Shows Neovim's own trust prompt, unless its database already has an answer for the folder.
---@param client vim.lsp.Client
---@return boolean trusted
function M.ask_for_trust(client)
  if not trusted[client.id] then
    if vim.secure.read(client.root_dir) then
      trusted[client.id] = true
      ---@diagnostic disable-next-line: param-type-mismatch
      client:notify('warpsmith/setTrust', { trusted = true })
    else
      local message = 'warpsmith: %s is not trusted, so no Perl or compiler runs. To trust it: :Warpsmith trust'
      vim.notify(message:format(client.root_dir), vim.log.levels.WARN)
    end
  end
  return M.is_trusted(client)
end

---@type table<string, lsp.Handler>
local handlers = {
  ['warpsmith/trustRequired'] = function(_, _, context)
    M.ask_for_trust(assert(vim.lsp.get_client_by_id(context.client_id)))
  end,
  ['warpsmith/compilation'] = function(_, compilation, context)
    require('warpsmith.compiled').update(assert(vim.lsp.get_client_by_id(context.client_id)), compilation)
  end,
  ['warpsmith/status'] = function(_, status)
    if vim.fn.bufloaded(vim.uri_to_fname(status.uri)) == 0 then
      return
    end
    local buf = vim.uri_to_bufnr(status.uri)
    vim.b[buf].warpsmith_status = status
    require('warpsmith.claim').add_includes(status.includes)
    vim.api.nvim_exec_autocmds('User', { pattern = 'WarpsmithStatus', data = { buf = buf }, modeline = false })
    if not vim.lsp.codelens.enable then
      vim.lsp.codelens.refresh({ bufnr = buf }) ---@diagnostic disable-line: deprecated
    end
  end,
}

---@param buf integer
local function on_attach(_, buf)
  vim.lsp.inlay_hint.enable(true, { bufnr = buf })
  if vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buf })
  end
end

--- The client for the folder of `path`, started if need be, and attached to `buf` if one is given.
---@param path string
---@param buf integer?
---@return vim.lsp.Client? client
---@return string? problem
local function start(path, buf)
  local program, problem = config.server()
  if not program then
    return nil, problem
  end
  local id = vim.lsp.start({
    name = 'warpsmith',
    cmd = { program, 'lsp' },
    root_dir = root_of(path),
    init_options = { settings = config.options() },
    capabilities = vim.tbl_deep_extend('force', vim.lsp.protocol.make_client_capabilities(), {
      textDocument = { publishDiagnostics = { codeDescriptionSupport = true } },
      experimental = { warpsmithTrustPrompt = true, warpsmithShowsResults = true },
    }),
    handlers = handlers,
    on_attach = on_attach,
    flags = { debounce_text_changes = 20 },
  }, { bufnr = buf, attach = buf ~= nil })
  if not id then
    return nil, 'the server did not start; see :checkhealth warpsmith'
  end
  return vim.lsp.get_client_by_id(id)
end

---@param buf integer
function M.attach(buf)
  local path = vim.api.nvim_buf_get_name(buf)
  if vim.bo[buf].buftype ~= '' or path == '' then
    return
  end
  local _, problem = start(path, buf)
  if problem then
    -- Later, because an error in a filetype plugin would abort the command that opens the file.
    vim.schedule(function()
      vim.notify_once('warpsmith: ' .. problem, vim.log.levels.ERROR)
    end)
  end
end

--- The client for a file of any kind. Raises a message for the user if there is none.
---@param path string
---@return vim.lsp.Client
function M.for_path(path)
  local client, problem = start(path)
  if not client then
    error(problem, 0)
  end
  vim.wait(30000, function()
    return client.initialized or client:is_stopped()
  end, 5)
  return client.initialized and client or error('the server did not start; see :checkhealth warpsmith', 0)
end

--- The same for the current buffer, which must be SASS or AMD GPU assembly.
---@return vim.lsp.Client
function M.for_source()
  local path = vim.api.nvim_buf_get_name(0)
  if vim.b.warpsmith_source then
    return M.for_path(vim.b.warpsmith_source)
  elseif not vim.list_contains({ 'nvsass', 'amdgpu' }, vim.bo.filetype) or vim.bo.buftype ~= '' then
    error('this buffer is not a SASS source', 0)
  elseif path == '' then
    error('give this buffer a name first, with :file NAME.sass', 0)
  end
  M.attach(vim.api.nvim_get_current_buf())
  return M.for_path(path)
end

---@param client vim.lsp.Client
---@param method string
---@param params table
---@param on_result fun(result: any)
---@param on_refusal? fun(message: string) By default, shows the message
function M.request(client, method, params, on_result, on_refusal)
  client:request(method --[[@as any]], params, function(failure, result)
    if failure and failure.code == vim.lsp.protocol.ErrorCodes.RequestCancelled then
      return
    elseif failure then
      (on_refusal or M.complain)(failure.message)
    else
      on_result(result)
    end
  end)
end

--- Stops the compilers and kernels that are running.
function M.cancel()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warpsmith' })) do
    ---@diagnostic disable-next-line: param-type-mismatch
    client:notify('warpsmith/cancelCompilation', vim.empty_dict())
    for id, request in pairs(client.requests) do
      local is_ours = request.method:match('^warpsmith/') or request.method == 'workspace/executeCommand'
      if is_ours and request.type == 'pending' then
        client:cancel_request(id)
      end
    end
  end
end

--- Changes options, in the running servers too.
---@param changes warpsmith.Options
function M.configure(changes)
  vim.g.warpsmith = vim.tbl_deep_extend('force', config.options(), changes)
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warpsmith' })) do
    client:notify('workspace/didChangeConfiguration', { settings = { warpsmith = config.options() } })
  end
end

return M
