// Runs oidc-provider on loopback. Arguments: the port, and then the redirect URIs of the client "probe".
import { createServer } from "node:http";
import { generateKeyPairSync, randomUUID } from "node:crypto";

const { default: Provider } = await import(`${process.env.OIDC_PROVIDER}/lib/index.js`);
const [port, ...redirectURIs] = process.argv.slice(2);

// The provider keeps these claims out of the ID token, and gives them at its userinfo endpoint.
const accounts = {
  ada: { email: "ada@example.com", email_verified: true, groups: ["payments", "sre"] },
  bo: { email: "bo@example.com", email_verified: true, groups: [] },
  cy: { email: "cy@example.com", email_verified: true, groups: ["sales"] },
  unverified: { email: "bo@example.com", email_verified: false, groups: [] },
  misaddressed: { email: "ada@example.com", email_verified: true, groups: ["sre"] },
};

const provider = new Provider(`http://localhost:${port}`, {
  clients: ["probe", "wiki"].map((id) => ({ client_id: id, client_secret: `secret of ${id}`, redirect_uris: redirectURIs })),
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  cookies: { keys: [randomUUID()] },
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } }, // its own pages load a font from another host
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
});

// One account's ID token is issued to the wiki. It is right in every other way.
provider.use(async (ctx, next) => {
  await next();
  const code = ctx.oidc?.entities.AuthorizationCode;
  if (ctx.body?.id_token && code.accountId === "misaddressed") {
    const token = new provider.IdToken({}, { ctx, client: await provider.Client.find("wiki") });
    token.set("sub", code.accountId);
    token.set("nonce", code.nonce);
    ctx.body.id_token = await token.issue({ use: "idtoken" });
  }
});

async function askWho(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = new URL(request.url, provider.issuer).searchParams.get("account");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    response.end(`<form><label>Account <input name="account"></label><button>Log in</button></form>`);
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
createServer((request, response) => (request.url.startsWith("/interaction/") ? askWho : serve)(request, response)).listen(port, "127.0.0.1");
