// Every page works without this script. It adds live progress, upload progress and copying.
"use strict";

const REFRESH_MILLISECONDS = 1500;

// A [data-live] element is renewed from the server until it comes back without that mark.
async function keepLive(region) {
  while (region.hasAttribute("data-live")) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MILLISECONDS));
    if (document.hidden) continue;
    const response = await fetch(location.href).catch(() => null);
    if (!response || response.status >= 500 || response.status === 429) continue;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById(region.id);
    if (!fresh) return location.reload();
    region.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
    // Only changed parts are replaced, so the keyboard keeps its place and a screen reader stays quiet.
    for (const part of region.querySelectorAll("[data-part]")) {
      const next = page.getElementById(part.id);
      if (next && next.innerHTML !== part.innerHTML) part.replaceChildren(...next.childNodes);
    }
  }
}

// Sends the form from here, to show progress and to keep the chosen files if it is refused.
async function uploadWithProgress(event) {
  event.preventDefault();
  const form = event.currentTarget;
  const [button, bar, alert] = ["button", "progress", "#refusal"].map((part) => form.querySelector(part));
  const setBusy = (busy) => {
    button.disabled = alert.hidden = busy;
    bar.hidden = !busy;
  };
  const refuse = (message) => {
    setBusy(false);
    alert.textContent = message;
    alert.focus();
  };
  const askToSignIn = (address) => {
    refuse("Your sign-in has ended. Your files are still chosen: ");
    alert.append(Object.assign(document.createElement("a"), { href: address, target: "_blank", textContent: "sign in on a new tab" }));
    alert.append(", then send them again here.");
  };
  setBusy(true);
  // Signing in anew changes the form's token.
  const current = await fetch(location.href).catch(() => null);
  if (current?.redirected) return askToSignIn(current.url);
  const token = new DOMParser().parseFromString((await current?.text()) ?? "", "text/html").querySelector("[name=csrf_token]");
  if (token) form.elements.csrf_token.value = token.value;
  const request = new XMLHttpRequest();
  request.open("POST", form.action);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () => refuse("The upload was cut off. Check your connection and the files' size, then try again.");
  request.onload = () => {
    if (new URL(request.responseURL).searchParams.has("unsent")) askToSignIn(request.responseURL);
    else if (request.status < 400) location.assign(request.responseURL);
    else refuse(request.response?.detail ?? `The upload was refused with status ${request.status}.`);
  };
  request.send(new FormData(form));
}

async function copyField({ currentTarget: button }) {
  const field = document.getElementById(button.dataset.copy);
  field.select();
  await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
}

document.querySelectorAll("[data-live]").forEach(keepLive);
document.querySelector("form[data-upload]")?.addEventListener("submit", uploadWithProgress);
for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", copyField);
}
