-- The subcommands of :Warpsmith.
local annotations = require('warpsmith.annotations')
local buffers = require('warpsmith.buffers')
local build = require('warpsmith.build')
local compiled = require('warpsmith.compiled')
local config = require('warpsmith.config')
local extract = require('warpsmith.extract')
local jump = require('warpsmith.jump')
local server = require('warpsmith.server')
local views = require('warpsmith.views')

local M = {}

local hint_kinds = { 'controlCodes', 'registers', 'cycles' }

local new_kernel = [[
.arch %s
.kernel my_kernel
.param data 8

            S2R R0, SR_TID.X;
            EXIT;
]]

---@return vim.lsp.Client
local function nearest_client()
  local path = compiled.source_of(0) or vim.bo.buftype == '' and vim.api.nvim_buf_get_name(0) or ''
  return server.for_path(path ~= '' and path or vim.fn.getcwd() .. '/new.sass')
end

---@param given string?
---@param use fun(arch: string)
---@param language string?
local function with_arch(given, use, language)
  if given then
    use(given)
  else
    build.pick_arch(nearest_client(), use, language)
  end
end

---@param word string?
---@return string?
local function file(word)
  return word and build.absolute(vim.fn.expandcmd(word))
end

---@param profile string? Without one, the samples go away
local function use_profile(profile)
  local path = compiled.source_of(0)
  local client = path and server.for_path(path) or server.for_source()
  local uri = path and vim.uri_from_fname(path) or vim.uri_from_bufnr(0)
  build.send(client, 'profile', { uri = uri, profile = profile }, function(message)
    annotations.redraw_all()
    vim.notify(message)
  end)
end

---@type table<string, fun(words: string[], force: boolean)>
local commands = {
  assemble = function(words, force)
    build.execute('assemble', { output = file(words[1]), force = force })
  end,
  insert = function(words, force)
    build.execute('insert', { cubin = file(words[1]), output = file(words[2]), force = force })
  end,
  run = function(words)
    build.execute('run', { arguments = words })
  end,
  open = function(words)
    extract.open(file(words[1]), words[2])
  end,
  copy = extract.copy,
  hide = compiled.hide,
  explain = views.explain,
  profile = function(words, unload)
    if unload or words[1] then
      return use_profile(not unload and file(words[1]) or nil)
    end
    vim.ui.input({ prompt = 'Profile from Nsight Compute: ', completion = 'file' }, function(path)
      if path and path ~= '' then
        use_profile(build.absolute(path))
      end
    end)
  end,
  cancel = server.cancel,
  jump = jump.jump,
  preview = views.preview,
  picture = function(words)
    views.picture(file(words[1]))
  end,
  new = function(words)
    with_arch(words[1], function(arch)
      buffers.open_source(vim.fn.getcwd(), 'kernel.sass', new_kernel:format(arch))
    end, 'nvsass')
  end,
  arch = function(words)
    with_arch(words[1], function(arch)
      server.configure({ arch = arch })
      local status = vim.b.warpsmith_status
      local winner = status and ({ file = 'the file itself', cubin = 'its binary' })[status.archOrigin]
      if winner and status.arch ~= arch and status.arch ~= vim.NIL then
        vim.notify(('This buffer stays at %s, which %s names.'):format(status.arch, winner))
      end
    end)
  end,
  hints = function(words)
    local kind = words[1]
    if not vim.list_contains(hint_kinds, kind) then
      error('name the hints to switch: ' .. table.concat(hint_kinds, ', '), 0)
    end
    local shown = vim.tbl_extend('keep', config.options().inlayHints or {}, { controlCodes = true, registers = true })
    server.configure({ inlayHints = { [kind] = not shown[kind] } })
  end,
  trust = function()
    local client = nearest_client()
    -- A remembered "deny" would skip the prompt.
    vim.secure.trust({ action = 'remove', path = client.root_dir })
    server.ask_for_trust(client)
  end,
}

---@return string[]
local function names()
  local all = vim.tbl_keys(commands)
  table.sort(all)
  return all
end

---@param words string[]
---@param force boolean
function M.run(words, force)
  local command = commands[words[1]]
  if not command then
    return server.complain(('no subcommand "%s"; there are %s'):format(words[1], table.concat(names(), ', ')))
  end
  local done, reason = pcall(command, vim.list_slice(words, 2), force)
  if not done then
    server.complain(tostring(reason))
  end
end

---@param word string
---@param line string The command line up to the cursor
---@return string[]
function M.complete(word, line)
  local command = line:match('^%s*%S+%s+(%S+)%s')
  if command and command ~= 'hints' then
    return vim.fn.getcompletion(word, 'file')
  end
  return vim.tbl_filter(function(name)
    return vim.startswith(name, word)
  end, command and hint_kinds or names())
end

return M
