-- The .cu and .ptx files whose SASS is shown: one view for each, which the server keeps up to date.
local annotations = require('warpsmith.annotations')
local buffers = require('warpsmith.buffers')
local build = require('warpsmith.build')
local server = require('warpsmith.server')

local M = {}

---@class warpsmith.Compilation
---@field uri string
---@field state 'compiling'|'done'|'failed'|'cancelled'|'closed'
---@field message? string
---@field text? string
---@field files? string[]

---@class warpsmith.Source
---@field client vim.lsp.Client
---@field text? string
---@field files table<string, boolean> The paths of the files that have code in it

---@type table<string, warpsmith.Source> By path
local sources = {}

---@param path string
---@return boolean
function M.is_compiler_input(path)
  return path:match('%.cu$') ~= nil or path:match('%.ptx$') ~= nil
end

---@param path string
---@return string
local function view_name(path)
  return 'warpsmith-sass://' .. path .. '.nvsass'
end

---@param name string
---@return integer?
local function loaded_buffer(name)
  return vim.fn.bufloaded(name) == 1 and vim.fn.bufadd(name) or nil
end

--- The file that was compiled, for a view, a header or the file itself, and the client that serves it.
---@param buf integer
---@return string?, vim.lsp.Client?
function M.source_of(buf)
  local name = vim.b[buf].warpsmith_source or vim.api.nvim_buf_get_name(buf)
  local path = sources[name] and name
    or vim.iter(sources):find(function(_, source)
      return source.files[name]
    end)
  if path and not sources[path].client:is_stopped() then
    return path, sources[path].client
  end
  return M.is_compiler_input(name) and name or nil
end

--- One line that fits, since a longer message would wait for a key after each save.
---@param text string
---@param highlight string?
local function say(text, highlight)
  local line = ('warpsmith: ' .. text):match('[^\n]*')
  vim.api.nvim_echo({ { vim.fn.strcharpart(line, 0, vim.v.echospace - 1), highlight } }, false, {})
end

---@param name string
local function say_compiling(name)
  say(('compiling %s (:Warpsmith cancel stops it)'):format(name))
end

vim.api.nvim_create_autocmd('BufReadPost', {
  group = vim.api.nvim_create_augroup('warpsmith.compiled', {}),
  callback = function(event)
    local _, client = M.source_of(event.buf)
    if client then
      annotations.redraw(client, event.buf)
    end
  end,
})

---@param client vim.lsp.Client
---@param compilation warpsmith.Compilation
function M.update(client, compilation)
  local path = vim.uri_to_fname(compilation.uri)
  local name, view = vim.fs.basename(path), loaded_buffer(view_name(path))
  if compilation.state == 'compiling' then
    return say_compiling(name)
  elseif compilation.state == 'cancelled' then
    return say(('cancelled, so the findings of %s are outdated'):format(name), 'WarningMsg')
  elseif compilation.state == 'closed' then
    sources[path] = nil
    if view then
      vim.api.nvim_buf_delete(view, { force = true })
    end
    return annotations.redraw_all()
  end

  local last = sources[path]
  sources[path] = { client = client, text = compilation.text, files = { [path] = true } }
  for _, uri in ipairs(compilation.files or {}) do
    sources[path].files[vim.uri_to_fname(uri)] = true
  end
  for file in pairs(vim.tbl_extend('keep', sources[path].files, last and last.files or {})) do
    local buf = loaded_buffer(file)
    if buf then
      annotations.redraw(client, buf)
    end
  end
  if view and compilation.text and not (last and last.text == compilation.text) then
    buffers.fill_view(view, buffers.lines_of(compilation.text))
  end
  if compilation.state == 'done' then
    say(compilation.message)
  else
    say(name .. ' does not compile', 'ErrorMsg')
  end
end

--- Shows the view in the window that has it, or else in a split.
---@param path string
---@param enter boolean
function M.show_view(path, enter)
  local view = loaded_buffer(view_name(path))
  if not view then
    view = vim.fn.bufadd(view_name(path))
    vim.bo[view].buftype, vim.bo[view].swapfile, vim.bo[view].bufhidden = 'nofile', false, 'wipe'
    vim.fn.bufload(view)
    vim.b[view].warpsmith_source = path
    buffers.fill_view(view, buffers.lines_of(sources[path].text))
    vim.bo[view].filetype = 'nvsass'
  end
  vim.lsp.buf_attach_client(view, sources[path].client.id)
  local window = vim.fn.bufwinid(view)
  if window == -1 then
    vim.api.nvim_open_win(view, enter, { split = 'right' })
  elseif enter then
    vim.api.nvim_set_current_win(window)
  end
end

---@param path string
---@param arch string?
---@param done fun(client: vim.lsp.Client)
function M.compile(path, arch, done)
  local client, buf = server.for_path(path), loaded_buffer(path)
  if buf and vim.bo[buf].modified then
    error('save the file first: the compiler reads it from the disk', 0)
  elseif not server.ask_for_trust(client) then
    return
  end
  say_compiling(vim.fs.basename(path))
  build.send(client, 'compile', { uri = vim.uri_from_fname(path), arch = arch }, function(message)
    -- A second line tells of flags that were left out.
    local note = message:match('\n(.*)')
    if note then
      vim.notify('warpsmith: ' .. note, vim.log.levels.WARN)
    end
    done(client)
  end)
end

--- Compiles the file only if it has no SASS yet.
---@param path string
---@param done fun(client: vim.lsp.Client)
function M.ensure_compiled(path, done)
  local source = sources[path]
  if source and source.text and not source.client:is_stopped() then
    done(source.client)
  else
    M.compile(path, nil, done)
  end
end

---@return string
function M.current_source()
  return M.source_of(0) or error('this buffer is no .cu or .ptx file, and no view of one', 0)
end

function M.hide()
  local path = M.current_source()
  ---@diagnostic disable-next-line: param-type-mismatch
  server.for_path(path):notify('warpsmith/forget', { uri = vim.uri_from_fname(path) })
end

return M
