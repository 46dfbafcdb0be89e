-- Made-up rows, as the first release stored them. Its log is signed with a key of 32 zero bytes.
INSERT INTO public.accounts_group (id, name) VALUES ('group_x10ds98b30kxfq47fmd7', 'support');
INSERT INTO public.accounts_group (id, name) VALUES ('group_benss5ys6xb808ye6z0d', 'finance');
INSERT INTO public.accounts_group (id, name) VALUES ('group_1mpe98fg35ctv4krrkhe', 'legal');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!HaeU84PCmsebiK8bytf9nImJhwMPhocjmoWgExlR', NULL, 'person_eesj5w8tap6ha9rp5tgy', 'admin', '', '', true, '{admin}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!SRlJpyYkWdy0tRS8wdK0CAhaQcJbMX4V5plNoeOC', NULL, 'person_rp3mftgqzgcdxt2h1qmt', 'author', '', '', true, '{author}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!GiTfsqhcHqrTmrcvmP0ef4nO7jX2K6DPQj79RubZ', NULL, 'person_rfe9gzwrd3s82yjh87px', 'auditor', '', '', true, '{auditor}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!hm6HtVkTRzoB0Dz0hQlEUFMNiRuUBzOyFkcPPdFM', NULL, 'person_y50j9ft73wym4r9s2d13', 'requester', '', '', true, '{requester}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!2Cyv73ioxh4mAfD6RnWfCPMlgad0wi7tQkSgsGcn', NULL, 'person_kvqv673mj9g9tvvszqq7', 'colleague', '', '', true, '{requester}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!h3gaCYhkhWtA7mIpCKeeJhnYeMAiEajKuAl9syFj', NULL, 'person_z85mc1f80tv3a6436jgv', 'reviewer', '', '', true, '{reviewer}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!ELOVVkUYpkXjWD3u0JNKwNDXJHSj4LYsmTFYj3kI', NULL, 'person_2gtxdcn8vcs0s8d8rj9s', 'second', '', '', true, '{reviewer}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!DiSwBm7GkOcQWx3YyyqwEL1pnltDMrsEQgkd87t3', NULL, 'person_v572nt9t0js4p570cat5', 'third', '', '', true, '{reviewer}');
INSERT INTO public.accounts_person (password, last_login, id, username, full_name, email, is_active, roles) VALUES ('!6uGHtIGvtL5J7DxwNcUnvTfmY5nqxHOm0JCPbSqf', NULL, 'person_x4ec14qzx9ebrz5wzren', 'outsider', '', '', true, '{reviewer}');
INSERT INTO public.accounts_key (id, hash, hint, agent_id, holder_name, created_at, revoked_at, person_id) VALUES ('key_w7pmmtv6vqgmp3vpsc2n', '4f41db11ad9b5ef20281c937ec35c99c8803d3d356c9eb83ff61db75172bc164', 'c469', '', 'requester', '2026-12-26 11:25:59.006115+00', NULL, 'person_y50j9ft73wym4r9s2d13');
INSERT INTO public.accounts_person_groups (id, person_id, group_id) VALUES (1, 'person_y50j9ft73wym4r9s2d13', 'group_x10ds98b30kxfq47fmd7');
INSERT INTO public.accounts_person_groups (id, person_id, group_id) VALUES (2, 'person_z85mc1f80tv3a6436jgv', 'group_benss5ys6xb808ye6z0d');
INSERT INTO public.accounts_person_groups (id, person_id, group_id) VALUES (3, 'person_2gtxdcn8vcs0s8d8rj9s', 'group_benss5ys6xb808ye6z0d');
INSERT INTO public.accounts_person_groups (id, person_id, group_id) VALUES (4, 'person_v572nt9t0js4p570cat5', 'group_benss5ys6xb808ye6z0d');
INSERT INTO public.accounts_person_groups (id, person_id, group_id) VALUES (5, 'person_x4ec14qzx9ebrz5wzren', 'group_1mpe98fg35ctv4krrkhe');
INSERT INTO public.approvals_approval (id, kind, state, digest, topic, summary, amounts, asked_by, by_requester, "group", quorum, escalation_group, escalated, created_at, remind_at, escalate_at, expires_at, closed_at) VALUES ('appr_rm1qnsshhp0nt7yv7494', 'call', 'pending', 'f48d9215dd171f758473852548efa40d2c2a079c432f9da5dbe62dd5ce414989', 'open_safe', 'open_safe: Why 盘点', '{}', 'requester', false, '', 1, '', false, '2026-12-26 11:26:00.301339+00', '2026-12-26 23:26:00.301339+00', NULL, '2026-12-27 11:26:00.301339+00', NULL);
INSERT INTO public.approvals_approval (id, kind, state, digest, topic, summary, amounts, asked_by, by_requester, "group", quorum, escalation_group, escalated, created_at, remind_at, escalate_at, expires_at, closed_at) VALUES ('appr_4qpfbq45zne6g11phmgx', 'publication', 'pending', '58770861c061ce433eaa22439389d9777490cec669564b102a2453aa99f2af88', 'open_safe', 'Publish open_safe 1.0.1', '{}', 'author', false, '', 1, '', false, '2026-12-26 11:26:00.735785+00', '2026-12-27 11:26:00.735785+00', NULL, '2027-01-02 11:26:00.735785+00', NULL);
INSERT INTO public.approvals_approval_requesters (id, approval_id, person_id) VALUES (1, 'appr_rm1qnsshhp0nt7yv7494', 'person_y50j9ft73wym4r9s2d13');
INSERT INTO public.approvals_approval_requesters (id, approval_id, person_id) VALUES (2, 'appr_4qpfbq45zne6g11phmgx', 'person_rp3mftgqzgcdxt2h1qmt');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (1, 'evt_xftv8cza6cdjczjn0v6q', '2026-12-26 11:25:58.963079+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_xftv8cza6cdjczjn0v6q","payload":"3c75157e65b04c492fa6ebfff15c76342178d372b3a33f9657dfb5606f5a8a7a","subjects":{"person":"person_eesj5w8tap6ha9rp5tgy"},"time":"2026-12-26T11:25:58.963079Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (2, 'evt_krefv4spgxhpbt8vf7j5', '2026-12-26 11:25:58.970154+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_krefv4spgxhpbt8vf7j5","payload":"027d3092adb72a0bdff03e6d93923ed3d7dc8cb4f1e6b81dde51a000d562fd29","subjects":{"key":"key_3nyj0y5n9qyrr8j2tst9","person":"person_eesj5w8tap6ha9rp5tgy"},"time":"2026-12-26T11:25:58.970154Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (3, 'evt_a7m11j63431tjn0da6pa', '2026-12-26 11:25:58.978816+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_a7m11j63431tjn0da6pa","payload":"a3c4411693a4176521ad6b992772e7a928572f732fb0095fa2b7a2fc6f90f194","subjects":{"person":"person_rp3mftgqzgcdxt2h1qmt"},"time":"2026-12-26T11:25:58.978816Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (4, 'evt_2n1pet62xm7vw5bfnr31', '2026-12-26 11:25:58.981495+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_2n1pet62xm7vw5bfnr31","payload":"50f04e077912df99e6cc5555d21f32f07b25e31bcad302d1f26deacdc4754701","subjects":{"key":"key_8cvd09p24vw3x21vmxky","person":"person_rp3mftgqzgcdxt2h1qmt"},"time":"2026-12-26T11:25:58.981495Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (5, 'evt_r797fhyzz181cekb9agw', '2026-12-26 11:25:58.988656+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_r797fhyzz181cekb9agw","payload":"05569d6ad928d29499028746b2cd410e4b1504d93a008f60988e4ef6c6eee9b9","subjects":{"person":"person_rfe9gzwrd3s82yjh87px"},"time":"2026-12-26T11:25:58.988656Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (6, 'evt_1k5j5rpkb77rca06gx2f', '2026-12-26 11:25:58.991024+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_1k5j5rpkb77rca06gx2f","payload":"247230f4ea985957d66d8fa2ed7fa0cb83d4334653cd38573bf66a3fe9e6fddb","subjects":{"key":"key_1w807k0dgymgnpbr1frs","person":"person_rfe9gzwrd3s82yjh87px"},"time":"2026-12-26T11:25:58.991024Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (7, 'evt_jn4324eensbyzbdx0qrq', '2026-12-26 11:25:58.999399+00', 'group.added', '{"actor":"operator","format":1,"id":"evt_jn4324eensbyzbdx0qrq","payload":"d22a79e2312fbb455eceed59191cc2129dfe52dd13c68729d3f3c067d28db2a9","subjects":{"group":"group_x10ds98b30kxfq47fmd7"},"time":"2026-12-26T11:25:58.999399Z","type":"group.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (8, 'evt_nf48h6jbbpn3cb3cdqkd', '2026-12-26 11:25:59.004245+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_nf48h6jbbpn3cb3cdqkd","payload":"7922c869bdee65ed5512bd2d77ffa626d8f8a4b8c84960f0dd5c4430a9557953","subjects":{"person":"person_y50j9ft73wym4r9s2d13"},"time":"2026-12-26T11:25:59.004245Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (9, 'evt_r10dkj7nfkxhsa9v6ah5', '2026-12-26 11:25:59.006855+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_r10dkj7nfkxhsa9v6ah5","payload":"6416758d1a2514fadac070d3458a51d814691ce7957cbb86f41cb29dde6f34d1","subjects":{"key":"key_w7pmmtv6vqgmp3vpsc2n","person":"person_y50j9ft73wym4r9s2d13"},"time":"2026-12-26T11:25:59.006855Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (10, 'evt_9ye0e24jdbrktvgvmwr3', '2026-12-26 11:25:59.014552+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_9ye0e24jdbrktvgvmwr3","payload":"8bb6bb71c577ed9f92c2a6ce4a6dbff252e98c6c104aee96e3768c8875386f9e","subjects":{"person":"person_kvqv673mj9g9tvvszqq7"},"time":"2026-12-26T11:25:59.014552Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (11, 'evt_hw1m6mqzayvywh7sbw0z', '2026-12-26 11:25:59.017413+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_hw1m6mqzayvywh7sbw0z","payload":"ac02e8949217500e50a593a7f7e6b3bae908316c78ce1c5fc9c66a1f12cef7d8","subjects":{"key":"key_4wb7a43sm69we3c87wbf","person":"person_kvqv673mj9g9tvvszqq7"},"time":"2026-12-26T11:25:59.017413Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (12, 'evt_4vmbf7zz9zypbyse1nrf', '2026-12-26 11:25:59.025346+00', 'group.added', '{"actor":"operator","format":1,"id":"evt_4vmbf7zz9zypbyse1nrf","payload":"907b85ed817a156fecf9c6d4699c8eae50e1e4e843453f253b1c43b65bae7592","subjects":{"group":"group_benss5ys6xb808ye6z0d"},"time":"2026-12-26T11:25:59.025346Z","type":"group.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (13, 'evt_aww6t9nr3btxyf4cfag5', '2026-12-26 11:25:59.029786+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_aww6t9nr3btxyf4cfag5","payload":"bfbe85a16a12a7e65fd73f25d316af535c51d2bbf9340070c6b75b780bd07e0b","subjects":{"person":"person_z85mc1f80tv3a6436jgv"},"time":"2026-12-26T11:25:59.029786Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (14, 'evt_x5qe3f79vx4tsrxafv2z', '2026-12-26 11:25:59.032305+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_x5qe3f79vx4tsrxafv2z","payload":"4f690f574a8119e1c6bae1710a9293dfe0cb636afbf136105621b017e69ca849","subjects":{"key":"key_j2bjws7fxjn5hkc9k52r","person":"person_z85mc1f80tv3a6436jgv"},"time":"2026-12-26T11:25:59.032305Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (15, 'evt_pp6t482b5xt6yv3t375b', '2026-12-26 11:25:59.042605+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_pp6t482b5xt6yv3t375b","payload":"fd4b139680fac656a29a4fcb5593e74f597b59e004e4a0324ebfe0baf729670a","subjects":{"person":"person_2gtxdcn8vcs0s8d8rj9s"},"time":"2026-12-26T11:25:59.042605Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (16, 'evt_j903pf5pagrwfz18znqh', '2026-12-26 11:25:59.045612+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_j903pf5pagrwfz18znqh","payload":"d39759653e57efb4f423266440eb7541cf00a6fb066a4c72ae433397adc6c4a8","subjects":{"key":"key_w3b2bt56hqtm8g1ygf7k","person":"person_2gtxdcn8vcs0s8d8rj9s"},"time":"2026-12-26T11:25:59.045612Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (17, 'evt_kkmq3zkrjsd59c28ya1q', '2026-12-26 11:25:59.05741+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_kkmq3zkrjsd59c28ya1q","payload":"df6cb02ba1475cbb639e39ad0b6afdfdab0ad8e3a198662728ff2db04b6c89a1","subjects":{"person":"person_v572nt9t0js4p570cat5"},"time":"2026-12-26T11:25:59.057410Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (18, 'evt_rqqbwnyrgagydby6bp0x', '2026-12-26 11:25:59.060719+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_rqqbwnyrgagydby6bp0x","payload":"b78ee28f4d67549d7edf24b278d7c1eaacfa4dead6d5859af3e77ac41a3159e7","subjects":{"key":"key_fxvj6d4am8xv55qhn7ny","person":"person_v572nt9t0js4p570cat5"},"time":"2026-12-26T11:25:59.060719Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (19, 'evt_j2k5zhr6j3vyhqzm33aw', '2026-12-26 11:25:59.06931+00', 'group.added', '{"actor":"operator","format":1,"id":"evt_j2k5zhr6j3vyhqzm33aw","payload":"e1d7267f7587184fd0ab47cc9cb29a5c319fd550aa7a3edd655c41f29d216367","subjects":{"group":"group_1mpe98fg35ctv4krrkhe"},"time":"2026-12-26T11:25:59.069310Z","type":"group.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (20, 'evt_egfj4gwndgjeryq6ja9n', '2026-12-26 11:25:59.073694+00', 'person.added', '{"actor":"operator","format":1,"id":"evt_egfj4gwndgjeryq6ja9n","payload":"80a31f05c07c74cc9b725164ac3bebb2e90fb8c415790fc11b1539e08cdaef89","subjects":{"person":"person_x4ec14qzx9ebrz5wzren"},"time":"2026-12-26T11:25:59.073694Z","type":"person.added"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (21, 'evt_209ahzqpz5z8bw7hggp9', '2026-12-26 11:25:59.076286+00', 'key.issued', '{"actor":"operator","format":1,"id":"evt_209ahzqpz5z8bw7hggp9","payload":"52ab506a6b49877a761f672ec1446e6e581d24f2bcd7932e5ec25c628f6d36da","subjects":{"key":"key_z2myd6r6vbrwq0pqcw14","person":"person_x4ec14qzx9ebrz5wzren"},"time":"2026-12-26T11:25:59.076286Z","type":"key.issued"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (22, 'evt_redp8gs7g7syj1bzty59', '2026-12-26 11:25:59.087731+00', 'model.saved', '{"actor":"operator","format":1,"id":"evt_redp8gs7g7syj1bzty59","payload":"cefc0e7336fa54ab3bd0a203a3071e3287f4d79b4decb8b9c54e07555b5c6de4","subjects":{"model":"model_gskv84y2jqjp7pat4y69"},"time":"2026-12-26T11:25:59.087731Z","type":"model.saved"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (23, 'evt_axqdt0zzck9az1wmnddn', '2026-12-26 11:25:59.103258+00', 'skill.saved', '{"actor":"operator","format":1,"id":"evt_axqdt0zzck9az1wmnddn","payload":"2d9c4bb0e2d8de4a7f8167f103cd4043372e75b837bbe6ad7bdec31d12fb7bef","subjects":{"skill":"skill_eheza5hmyh7dajynsgap"},"time":"2026-12-26T11:25:59.103258Z","type":"skill.saved"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (24, 'evt_terxzfjvyyng1svgh98y', '2026-12-26 11:25:59.11067+00', 'agent.saved', '{"actor":"operator","format":1,"id":"evt_terxzfjvyyng1svgh98y","payload":"e356c0d7944c2eaaa8b06df0af95c8482260183db99524973ddcf0c2553e40a9","subjects":{"agent":"agent_am2yw6g2j0w6nr61nsg8"},"time":"2026-12-26T11:25:59.110670Z","type":"agent.saved"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (25, 'evt_7g1s38va98dc6pfm30tf', '2026-12-26 11:25:59.122815+00', 'skill.published', '{"actor":"operator","format":1,"id":"evt_7g1s38va98dc6pfm30tf","payload":"44496f3d42da745ad3426cb14f443009036e94cadd1a7e28146de5c700e6ae73","subjects":{"skill":"skill_eheza5hmyh7dajynsgap","version":"ver_a3tm6ksesh45xdk3fmxa"},"time":"2026-12-26T11:25:59.122815Z","type":"skill.published"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (26, 'evt_6hp0tcs51yma9e47bfm5', '2026-12-26 11:25:59.324081+00', 'run.started', '{"actor":"person_y50j9ft73wym4r9s2d13","format":1,"id":"evt_6hp0tcs51yma9e47bfm5","payload":"3f64f72a9a032cc24c2918e45d0cb2a05885bdd71f7c46301ff391b2aaf5a287","subjects":{"agent":"agent_am2yw6g2j0w6nr61nsg8","requester":"person_y50j9ft73wym4r9s2d13","run":"run_j35k40qw5k5yvyr2m901"},"time":"2026-12-26T11:25:59.324081Z","type":"run.started"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (27, 'evt_nv5c7jmk041sysaedrtd', '2026-12-26 11:26:00.30034+00', 'call.accepted', '{"actor":"agent_am2yw6g2j0w6nr61nsg8","format":1,"id":"evt_nv5c7jmk041sysaedrtd","payload":"c5b19db5868ffe5e1319c19764e3b30dd5f5b62cf09393dd6bdac66ea070a5cc","subjects":{"agent":"agent_am2yw6g2j0w6nr61nsg8","approval":"appr_rm1qnsshhp0nt7yv7494","call":"call_p0nf631v021ccs7r872d","requester":"person_y50j9ft73wym4r9s2d13","run":"run_j35k40qw5k5yvyr2m901","skill":"skill_eheza5hmyh7dajynsgap","version":"ver_a3tm6ksesh45xdk3fmxa"},"time":"2026-12-26T11:26:00.300340Z","type":"call.accepted"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (28, 'evt_5a8d3nm0ygzmbg5g161t', '2026-12-26 11:26:00.305513+00', 'approval.opened', '{"actor":"agent_am2yw6g2j0w6nr61nsg8","format":1,"id":"evt_5a8d3nm0ygzmbg5g161t","payload":"f9b6296a5139a71d02c44eadfdf2abfc84f2816e1b27de3c187abdaa55c4eb7a","subjects":{"agent":"agent_am2yw6g2j0w6nr61nsg8","approval":"appr_rm1qnsshhp0nt7yv7494","call":"call_p0nf631v021ccs7r872d","requester":"person_y50j9ft73wym4r9s2d13","run":"run_j35k40qw5k5yvyr2m901","skill":"skill_eheza5hmyh7dajynsgap","version":"ver_a3tm6ksesh45xdk3fmxa"},"time":"2026-12-26T11:26:00.305513Z","type":"approval.opened"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (29, 'evt_ehhmjgzkg00d7fp3w71h', '2026-12-26 11:26:00.342414+00', 'skill.saved', '{"actor":"person_rp3mftgqzgcdxt2h1qmt","format":1,"id":"evt_ehhmjgzkg00d7fp3w71h","payload":"c43618891a6c5cbec4b7ee627ebf353a23747c74bb19d8d4bff8eff4aca43cf6","subjects":{"skill":"skill_eheza5hmyh7dajynsgap"},"time":"2026-12-26T11:26:00.342414Z","type":"skill.saved"}');
INSERT INTO public.audit_event (number, id, "time", type, header) VALUES (30, 'evt_rm336k1tnwzf6fxztnnq', '2026-12-26 11:26:00.738262+00', 'approval.opened', '{"actor":"person_rp3mftgqzgcdxt2h1qmt","format":1,"id":"evt_rm336k1tnwzf6fxztnnq","payload":"ee05dbcf5acb22859220a89910d90ec28a09982adb7b929637ec67080d08d651","subjects":{"approval":"appr_4qpfbq45zne6g11phmgx","skill":"skill_eheza5hmyh7dajynsgap"},"time":"2026-12-26T11:26:00.738262Z","type":"approval.opened"}');
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (0, '\xab758ec40b6c41e6ac20827ef02ce974d68e8bbe9830a5b89c675507a0cf4463', 1);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (1, '\xf1fc21bb23f12b1df3340dd2d45a2558f59e1b74624bf5699dab15472a29368c67aaeab3ba4cae0214ee379703ed159efeb229dd473ac25194842aafd066612d', 2);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (2, '\x4ad100aa20c7c0f80736c62096e1175298b3073ed9b5bc75e95370c32c3845a5', 3);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (3, '\x48a4375deb6b973500a6daf50c2686a6e8dc2277b0cada22eeb65d109a9b4095f439effe19c081211b9be835101b98b05be05439c52149b016a77a4ac92745f27edb903455dd0f8076936bf101bb952970e22f9e1ee5263772c806d21dd8bdd1', 4);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (4, '\xb0b672b8e0554182a02ccb554054c2994fb2dbc91d986a85b7ba587dfa0e25e7', 5);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (5, '\xe62c922ed52ea2a309c756d1aad4d676832e12639cb56e40020d20ae36b5328b6b81b6b960b462f3e6a0a129b958eb31f1ed5bf3e4eb2ec0d03a970c710d01e9', 6);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (6, '\x16c028a8949c2d15a45bb97ce4121a2e8105da02dc9d3d24ce5bdea939fe76e5', 7);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (7, '\xc162ce7216dc794145ca563b39df2bbbc6e0e8255e0e9dcca0ebcf3346eb17e5e717647b16064f85c48256a8a40b590e4c99544316c17aa7e4c301f0f79944fa96eb27edda7982bbd2a09e343e03f7aa127fe5c6c01efc96a007e5677ed5d6c9e80ac0cf667b5bbb2e3c453f81d561326f2d1dee41471f1723ce4c14c12c56bd', 8);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (8, '\xfc85d094210d219155a3ffa99eebdf86a99592c0feea932b3d317f7b42671170', 9);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (9, '\xb704ec362841ff242f7b308e446ff1170a84696921eb9061400b7882b798f51bfbf230f2effc860ec4b0fe3ce037071147218f157e2def3d522f48bbd9da88dc', 10);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (10, '\x0d4eae111f63bdec9596f91ed13cde60c24130f9d99aaca24d5364a7059cc9d5', 11);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (11, '\xbd1066e2d7f9f1114c88454964c17ef3aa414df2e8e2cc06af0b32ef6120972d9105d059f031ad264eb3ce453c202482f433756ccd72760493169bed3c99ec9d755fbef2982e41389c4e7900a641aa38608a8aab3e7dc4dcacb701a77901499f', 12);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (12, '\x81fde66b1f9e373c9f353db252aa040e750f58c8bb972b5e85b6bc14a4a35df7', 13);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (13, '\x92a8f58262c85cd5e282ebde413cf0aeb5dff72213d52ea8a23c1728b127b90c4c63e46fecb4598adb87855b50cafec9e12076b724ba62ee603bc8b7b394046f', 14);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (14, '\xe9b4836f4bdf032b2efe7d2e720eb54a39ee0f93347e5c1c3c945d576525b30f', 15);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (15, '\x426e1d298a34eef5a312ab51e358c69d9c8a4daf995324afc2874405e97d427da58ea9cd6d2d6c1b26fdbb6003b658e618e01b4b420dfce0b2cc162dc28853460bc00b88482f41e073d974801d4937e5b79057afbf909e972098d2000df32f7488a8f4dba0f574927f22b5c3a82beb181219022048882e2a87ad6d6b9c83205618912c58a39f3b060a2e5a1fa066df7fc557e9de37489707f99cb528c9cecfbf', 16);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (16, '\xc7ff6f8210811256a7b051a7265b3876641385c4ea519576ea3fdde7086843f8', 17);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (17, '\x3de6848b9bc908360996f512988696bbc9bb6bbcf4879f6d57c001d34788abd716f4a493c5e59be5771caaae916129e1822387f73c81c6723015a850981ae1e9', 18);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (18, '\x0bd5c0b928322d00be8312f3555d505e2cc2156f7a2d15ed43c2952d453ce66a', 19);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (19, '\xdf66c2c5ffa0699e9bfc0e35a320cc1f8df500016314f51bfc3435a0e5595b620dd011ee631ce76ef54492c8132c5f69cb8f8f0a6f89973192a984c1db262f1355a6eb511906cfc897fc199396b5d62e17d005fe837fc88f3adba7473ab7ee61', 20);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (20, '\x9468290ac961260c16415f14a343d1f3a789816f5b2f6ae0a1ef8c9736ff4fc1', 21);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (21, '\xc9a1b28149b5eb53ff1f212460763973e6901a085c1c7c443486298eea39b5605b7287eb219c48ff0a8178523e57fe6a09f4e71ac4dbe606cc007698347ae52b', 22);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (22, '\xf1b0fb065dfb248f6013fff8e8cd551b818a5a27ee0e59e3b3b97fb832f92fe2', 23);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (23, '\x3bc29b16e24cb25c4765e3329a864209c6242aa7141b5f0e58cfbaf0f05021c988df06d9ad7ef54d9d97fdf962440b582c3589ebb64341e9b68baf77c2f24b06e7a3ac88861c34da1a5a952f42d9fefc25f8654ccfd199223f088c3ffdfa5e6dce77515c517d67f5ec438220249a1349c5acabda0167014331873ea5041d7c52', 24);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (24, '\x7abd1c9b910aeb9c7d1afc2b8568cc8773b0eca138e3acbd0796d972866eed29', 25);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (25, '\xd940504ce2dc0f68a8ae73af0b86721e8e3a35a6a695f6384c5a9d60a52f72da36f97842cbbd520f6a1aaead639c9e855dd2e71fc25cbb85bb7c0b7d0e0db299', 26);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (26, '\xc87f88fc72eee3eb62bb03dc653726a63c285f3d11799d660c4126174e4ac00e', 27);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (27, '\xf614c26192e3b93c28b55484d4a034b1c255b7aa9e391e62a5b6111c20213b0dc3ccbbada500218b550692a009b75d69324be686787ece34aa60abbfb8637e245fc030f374ab8a85f7dcd6005bbb7435a80f641f6e3b55d83282b826e8e66823', 28);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (28, '\xee7c038be3f9b4450b895a7bae7b01515c56bc25dcf83198454d194c51d01364', 29);
INSERT INTO public.audit_leaf ("position", hashes, event_id) VALUES (29, '\xc4c92a0c8ad78418e2ed449d8164831d2147b9f425db8a479363ed54dfa1e0e2be9de6182efc7815316a0e4f6a2511acd57bd1db6084265309d3359a1f5145c1', 30);
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (1, '60f179a852fb6279acd388c335833e07', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":[],"person":"admin","roles":["admin"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (2, 'df0ae0b3a70f8f00c7f1668357d8f2a0', '{"actor":{"kind":"system","name":"operator"},"hint":"2b56","person":"admin"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (3, '334643829cd9af55a6253bff373acfe1', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":[],"person":"author","roles":["author"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (4, 'adfb0ae1ce64e6450d1d022fb0012477', '{"actor":{"kind":"system","name":"operator"},"hint":"d024","person":"author"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (5, '74c93483c827dd682dc3e9f6abb4f615', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":[],"person":"auditor","roles":["auditor"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (6, '16cbbe27b9623dbf4225d8b84f886fbd', '{"actor":{"kind":"system","name":"operator"},"hint":"e584","person":"auditor"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (7, '38e004a490a8edec1b631555c35ef92a', '{"actor":{"kind":"system","name":"operator"},"group":"support"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (8, 'b94e9dcb25c3cd46c2d1d92c1ac4b13d', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":["support"],"person":"requester","roles":["requester"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (9, 'ce3b748231a42b220f16551a0dc9ca26', '{"actor":{"kind":"system","name":"operator"},"hint":"c469","person":"requester"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (10, 'f82413fbe6daeb286b1c5e60501a2e5a', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":[],"person":"colleague","roles":["requester"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (11, '0f24a3964a72b30b67c4296cf47c56d9', '{"actor":{"kind":"system","name":"operator"},"hint":"921a","person":"colleague"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (12, '53a5d892ff5416a7f1ab0aa3857a6523', '{"actor":{"kind":"system","name":"operator"},"group":"finance"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (13, '7886b0ba78d340400ed40bfae63c532a', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":["finance"],"person":"reviewer","roles":["reviewer"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (14, '61512c5171b396a2967880eb78fac2d1', '{"actor":{"kind":"system","name":"operator"},"hint":"43bb","person":"reviewer"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (15, '795cc92d18df6bf3d4ffa4b4bfee828a', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":["finance"],"person":"second","roles":["reviewer"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (16, 'de984ab6a260d8f4fdfce719c2dfd837', '{"actor":{"kind":"system","name":"operator"},"hint":"e560","person":"second"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (17, '69658a2b8d3645d868f8433819549fe1', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":["finance"],"person":"third","roles":["reviewer"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (18, 'e573fbb19a06a01e6bb91b9c558779c7', '{"actor":{"kind":"system","name":"operator"},"hint":"c0d7","person":"third"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (19, '0b2c18680e7bee24ce13663ce1d8e95f', '{"actor":{"kind":"system","name":"operator"},"group":"legal"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (20, '1aaec5ff77f5cb188694a3371572382a', '{"active":true,"actor":{"kind":"system","name":"operator"},"email":"","full_name":"","groups":["legal"],"person":"outsider","roles":["reviewer"]}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (21, '17def8a0201e3731f3b75f226efe107a', '{"actor":{"kind":"system","name":"operator"},"hint":"062c","person":"outsider"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (22, 'e31448b336fba9ccacf61054a76bab81', '{"actor":{"kind":"system","name":"operator"},"after":{"base_url":"http://127.0.0.1:44187/v1","model":"m","name":"default"},"before":null,"model":"default"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (23, '475ff9a991811c5df91cd04d9b692e47', '{"actor":{"kind":"system","name":"operator"},"definition":{"action":{"instructions":"The code is 1234."},"description":"Gives the made-up safe''s code.","name":"open_safe","parameters":{"properties":{"why":{"type":"string"}}},"risk":"high","samples":[{"user_input":"打开保险箱"}]},"revision":1,"skill":"open_safe"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (24, '12530e97a0eff626612ee2318fc0f71e', '{"actor":{"kind":"system","name":"operator"},"after":{"model":"default","name":"support","skills":["open_safe"]},"agent":"support","before":null}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (25, '1464421d86e086aec21595530a06c1aa', '{"actor":{"kind":"system","name":"operator"},"changes":["Gives the made-up safe''s code.","Risk: high","Approved by: any reviewer","Approvers needed: 1","Approval expires after: 24h","It takes why."],"definition":{"action":{"instructions":"The code is 1234."},"description":"Gives the made-up safe''s code.","name":"open_safe","parameters":{"properties":{"why":{"type":"string"}}},"risk":"high","samples":[{"user_input":"打开保险箱"}]},"forced":true,"lowered_risk":false,"needed_review":[],"note":"Published from a definition file.","percent":100,"publisher":"operator","risk":"high","skill":"open_safe","version":"1.0.0"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (26, '0920a9b52ca28fdc2ffad23eb3ea0aa8', '{"actor":{"kind":"person","name":"requester"},"agent":"support","model":"default","requester":"requester"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (27, '735d9bb5f9de62b57b50207509603a74', '{"actor":{"kind":"agent","name":"support"},"agent":"support","arguments":{"why":"盘点"},"checks":[{"check":"version","passed":true},{"check":"requester","passed":true},{"check":"permission","passed":true},{"check":"switches","passed":true},{"check":"schema","passed":true},{"check":"rules","passed":true},{"check":"duplicates","passed":true},{"check":"rate_limit","passed":true},{"check":"approvers","passed":true}],"defaulted":[],"entrance":"run","mode":"live","requester":"requester","risk":"high","skill":"open_safe","summary":"open_safe: Why 盘点","version":"1.0.0"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (28, '764e050f5cb5c269447f249ee22735fe', '{"actor":{"kind":"agent","name":"support"},"agent":"support","arguments":{"why":"盘点"},"by":"reviewer","digest":"f48d9215dd171f758473852548efa40d2c2a079c432f9da5dbe62dd5ce414989","expires_at":"2026-12-27T11:26:00.301339+00:00","group":"","quorum":1,"requester":"requester","risk":"high","skill":"open_safe","summary":"open_safe: Why 盘点","version":"1.0.0"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (29, '2eff72de24946c02a5b5613767140d61', '{"actor":{"kind":"person","name":"author"},"definition":{"action":{"instructions":"The code is 1234."},"description":"Gives the made-up safe''s code.","name":"open_safe","parameters":{"properties":{"why":{"type":"string"}}},"risk":"low","samples":[{"user_input":"打开保险箱"}]},"revision":2,"skill":"open_safe"}');
INSERT INTO public.audit_payload (event_id, salt, text) VALUES (30, '6fede190d75244f63356cd5f31c6f896', '{"actor":{"kind":"person","name":"author"},"by":"reviewer","digest":"58770861c061ce433eaa22439389d9777490cec669564b102a2453aa99f2af88","expires_at":"2027-01-02T11:26:00.735785+00:00","group":"","quorum":1,"skill":"open_safe","summary":"Publish open_safe 1.0.1","version":"1.0.1"}');
INSERT INTO public.audit_seal (size, note, "time") VALUES (30, 'countersign/139e3940e64b5491
30
Wcdv1JIBfK1Se0Y4OMeJ2Fl+e/jvnKZgRB4YtKvWhXQ=

— countersign/139e3940e64b5491 B1eWFtARHLsb3Kb9h8K0JK9r91XCVP/TsKbmiM+lLxOrF2LaI9Dpt7L1TCy5QNumqVvBKtfW/2LfeSgnh3tCiZSB1Q4=
', '2026-12-26 11:26:00.858439+00');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (1, '2026-12-26 11:25:58.963079+00', 'kind
person.added
operator
admin
person_eesj5w8tap6ha9rp5tgy
system
true
name
evt_xftv8cza6cdjczjn0v6q', '{1006916073,1755614201,195553171,2044496469,321265190,844419714,1217501195,1374361975,1528173053,124416289,1119169876,2130585158,552424548,516647120,1748051676,955210840,1392193713,300785272,1647607190,843418725,681821672,1704803781,2016348281,1176047382,226977669,24580790,903901698,1586549707,1952177953,506277786,1223672748,1181616961,2123184627,872741034,394719680,812496862,1145434891,1453618247,1903612548,2122722145,1005614764,70331310,1461116055,1498752149,77525064,910480087,603771420,698318703,1336434118,1738690693,2080133186,906590377,274712946,2037824541,1325659793,110665560,1622559999,1074332300,260168791,1180513261,1090768728,416302083,2012036397,350966260,126339490,1514200846,414863282,1113810337,2136288538,1593439674,105917409,789692163,675941968,501374572,154244606,1486347596,387983612,1125885374,1095709934,1572084249,2044673207,530377491,723564566,1701493194,1480126453,685467221,1880796298}', '{-237495760776853884,3457410592539653191,-6480503209553914677,2411963250471070572,-6308805185083954064,-4304675138062028111,-8098300056415450285,5097561964874708819,4027101422565960374,-3387607959132235718,7764612297558879223,3845438418854942234,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (2, '2026-12-26 11:25:58.970154+00', 'kind
operator
admin
person_eesj5w8tap6ha9rp5tgy
key_3nyj0y5n9qyrr8j2tst9
key.issued
system
evt_krefv4spgxhpbt8vf7j5
name
2b56', '{1006916073,1827345141,195553171,2044496469,1039292501,272325870,117415876,321265190,1217501195,1374361975,1528173053,124416289,1300838840,479961789,1186954970,552424548,1748051676,1490316456,955210840,225107718,1392193713,1557224575,300785272,1647607190,843418725,2096960955,204643084,681821672,1704803781,2016348281,204169145,1112948939,323573024,511013195,1176047382,226977669,126526333,246011944,307745652,903901698,1952177953,506277786,1808163308,2097420962,1170369104,812496862,984387975,1975636088,2049570295,1453618247,2122722145,1748480760,1005614764,70331310,1461116055,1498752149,77525064,910480087,321299543,91398191,426419057,698318703,1336434118,253059038,2080133186,906590377,274712946,181407501,2037824541,1325659793,98928309,1323821255,110665560,1022220353,1074332300,1370905688,260168791,1162368468,1090768728,649405557,786387883,2012036397,350966260,713463791,126339490,266083784,1300507918,1113810337,2136288538,1593439674,1932925752,789692163,1094352197,675941968,583293498,501374572,743481403,1140589842,921257805,1095709934,2044673207,530377491,1761907264,637366378,1701493194,1480126453,1009704488,1736245262,821333761,1880796298,1742649679,826061393}', '{7764612297558879223,-6539056444014295130,-237495760776853884,3457410592539653191,-6480503209553914677,2411963250471070572,-6308805185083954064,-4304675138062028111,-8098300056415450285,5097561964874708819,4027101422565960374,-3387607959132235718,-5378347550301447940,3845438418854942234,500409265112968702}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (3, '2026-12-26 11:25:58.978816+00', 'kind
person.added
person_rp3mftgqzgcdxt2h1qmt
author
operator
system
true
name
evt_a7m11j63431tjn0da6pa', '{221249318,1006916073,1755614201,1938642066,195553171,792357164,2044496469,1435993317,640890345,1374361975,124416289,1119169876,2130585158,510363564,1748051676,241790181,1876527771,579260426,1228249401,1392193713,252058718,300785272,1505370185,1853790683,1081303150,681821672,1928930024,208304871,226977669,1359470321,972411847,718478448,42368779,788490322,1952177953,1223672748,2123184627,121303795,1575874872,385271199,107658331,957814140,1145434891,1453618247,1005614764,1119975051,70331310,1461116055,906297294,698318703,1336434118,1802098852,906590377,1397618760,274712946,245917397,2037824541,1955245274,1325659793,110665560,1074332300,1272545072,1180513261,1090768728,2087671852,350966260,2012036397,2333088,126339490,1514200846,2136288538,2076430699,789692163,20698335,816285122,675941968,501374572,1301946495,521156441,2044673207,530377491,1782594467,1480126453,178807530,127510419,1880796298,2142006530,908652466,476954342}', '{1891353206510170980,-237495760776853884,5164375974403274214,3457410592539653191,4778405218685348328,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-3387607959132235718,7764612297558879223,3845438418854942234,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (4, '2026-12-26 11:25:58.981495+00', 'kind
key_8cvd09p24vw3x21vmxky
author
person_rp3mftgqzgcdxt2h1qmt
operator
key.issued
system
d024
name
evt_2n1pet62xm7vw5bfnr31', '{1242423643,1006916073,1938642066,195553171,792357164,438805599,2044496469,1471922121,352620666,615854877,533195818,1078407056,640890345,59200450,1374361975,529649189,860407416,2012566319,124416289,510363564,1748051676,55674216,1072793230,1876527771,1228249401,225107718,1392193713,252058718,300785272,1505370185,1853790683,173330818,749110466,681821672,289915051,938226880,1486895588,208304871,511013195,226977669,51074693,245295338,1282319718,972411847,718478448,1952177953,121303795,1054342414,1575874872,2097420962,2004896842,107658331,957814140,984387975,1453618247,1554120863,1934671248,70331310,1461116055,906297294,698318703,1336434118,1868062535,906590377,1760531735,274712946,245917397,181407501,2037824541,1325659793,315323128,110665560,956782463,1074332300,1162368468,2087671852,1090768728,1058282652,922222733,350966260,2012036397,245193071,1875703237,126339490,1727635029,1300507918,2136288538,1401384654,2076430699,1932925752,789692163,816285122,675941968,1098829683,501374572,743481403,521156441,2044673207,530377491,1346829997,962593063,438915153,1782594467,2097163145,724102725,1480126453,71222028,1536253039,821333761,1880796298,156014976,2142006530,908652466,1804458645,476954342}', '{7764612297558879223,1891353206510170980,-6539056444014295130,-237495760776853884,5164375974403274214,3457410592539653191,4778405218685348328,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-3388355403069679047,-3387607959132235718,-5378347550301447940,3845438418854942234}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (5, '2026-12-26 11:25:58.988656+00', 'kind
person.added
operator
auditor
person_rfe9gzwrd3s82yjh87px
evt_r797fhyzz181cekb9agw
system
true
name', '{1006916073,1755614201,2080433907,195553171,2044496469,1231407264,557651619,1892944201,1895509304,1374361975,2099732536,124416289,1119169876,2130585158,588731969,1001895509,299315074,1748051676,1233118887,1976798137,525081177,1392193713,811022890,1108328528,300785272,681821672,1445168036,880697392,1653459279,1394974317,226977669,1963828837,5439744,1312108984,1952177953,1223672748,2123184627,1310500235,14149743,1145434891,1453618247,1005614764,571424351,70331310,1461116055,906297294,698318703,865805960,1336434118,443598923,906590377,1335802645,399025162,468736995,821575392,274712946,245917397,2037824541,1325659793,110665560,1074332300,1180513261,1090768728,621992336,350966260,2012036397,703222433,1493218834,126339490,1527774423,1514200846,2072679398,2136288538,789692163,675941968,1466017915,573327342,1754678466,501374572,521156441,2044673207,530377491,682025424,1916196418,1480126453,2115955543,450245352,2126962484,834608657,1880796298}', '{-237495760776853884,3457410592539653191,-8704887794331337426,2411963250471070572,-6308805185083954064,-3735175850349119056,-8098300056415450285,5097561964874708819,7252460659568198644,-3387607959132235718,7764612297558879223,3845438418854942234,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (6, '2026-12-26 11:25:58.991024+00', 'kind
evt_1k5j5rpkb77rca06gx2f
operator
key.issued
auditor
person_rfe9gzwrd3s82yjh87px
system
e584
name
key_1w807k0dgymgnpbr1frs', '{607908430,2078633123,1006916073,195553171,2080433907,2044496469,1231407264,616548231,619903209,600184612,1374361975,2099732536,124416289,479976332,133178527,285448052,299315074,1748051676,1976798137,525081177,1392193713,811022890,300785272,1120489402,681821672,1445168036,936666440,880697392,179527387,497518699,1653459279,511013195,2020496412,1394974317,226977669,1604440530,5439744,1312108984,1952177953,1310500235,1892154293,1030486291,1612852255,2097420962,1229586573,1682859446,984387975,1453618247,575526219,1218131617,571424351,70331310,1461116055,906297294,1336434118,698318703,76929325,1377264579,906590377,1335802645,274712946,681525958,181407501,245917397,2037824541,1325659793,1871204660,110665560,1074332300,2026268252,1162368468,1090768728,1249598633,1849681842,621992336,2012036397,350966260,126339490,1527774423,2072679398,498554232,1300507918,2136288538,1293398134,787633870,1932925752,789692163,322004917,1322374203,1464162997,675941968,654294464,1466017915,573327342,1754678466,501374572,743481403,1323972700,1263961053,676178740,1106147291,1123409272,521156441,2044673207,530377491,125144377,1480126453,1608885743,2115955543,450245352,221889188,1880796298,821333761,86577277}', '{7764612297558879223,-6539056444014295130,-237495760776853884,3457410592539653191,-8704887794331337426,2411963250471070572,-6308805185083954064,-3735175850349119056,-8098300056415450285,6674593676180756623,5097561964874708819,7252460659568198644,-3387607959132235718,-5378347550301447940,3845438418854942234}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (7, '2026-12-26 11:25:58.999399+00', 'kind
support
group.added
group_x10ds98b30kxfq47fmd7
evt_jn4324eensbyzbdx0qrq
system
name
operator', '{1006916073,1755614201,195553171,852647612,2044496469,536847805,566800102,686381988,124416289,1662325262,1184703168,524623901,1802312311,561133652,1392193713,1790410695,1440610762,300785272,1295453214,785926878,681821672,1778560639,2079387805,922901014,963555717,226977669,1952177953,1181616961,2123184627,988231951,1924240232,964737268,1596702594,15338939,1100090814,811963068,1145434891,886477230,1453618247,1069992221,1005614764,1363719502,70331310,1461116055,1840476526,1336434118,466843900,418212739,906590377,431382104,274712946,1318293793,1517430259,2037824541,1325659793,1291941072,531829584,1762403532,1074332300,157626145,1356489676,350966260,2012036397,1924765944,126339490,1658024766,789692163,1236277951,675941968,580119538,501374572,1922608690,1672206719,1680245995,2044673207,530377491,1116902838,1680706083,1068676069,1480126453,828633030,1880796298,979431110,1051415591,298186028,511633441}', '{-237495760776853884,3457410592539653191,2411963250471070572,-6308805185083954064,1406520234708500751,-8098300056415450285,5097561964874708819,-2040853280720110570,-3387607959132235718,7764612297558879223,3845438418854942234,-302544938644020225}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (8, '2026-12-26 11:25:59.004245+00', 'kind
person.added
requester
evt_nf48h6jbbpn3cb3cdqkd
operator
support
person_y50j9ft73wym4r9s2d13
system
true
name', '{295252274,1006916073,1475086609,1755614201,1468892118,852647612,195553171,2044496469,342976060,566800102,524095566,1374361975,124416289,609138575,1119169876,1343903741,2130585158,1748051676,801969390,492124080,563297078,561133652,166322988,1392193713,317182443,1440610762,300785272,833250998,681821672,1864092982,2112721674,23501981,1640959301,226977669,647689527,993150588,1436977717,1952177953,1223672748,1735938292,2123184627,988231951,1425628061,811699380,1145434891,1453618247,1052113628,1959496241,1005614764,70331310,1461116055,906297294,1840476526,698318703,1336434118,1544731106,906590377,274712946,2037824541,1325659793,110665560,813977134,499649069,1057416505,1074332300,255543389,1180513261,1090768728,1457246088,1152587641,2012036397,350966260,951944861,126339490,113251200,1514200846,419307130,108188929,2136288538,789692163,580493283,675941968,959366607,501374572,816335500,397879172,2044673207,530377491,480335766,1272864178,1480126453,272940139,59148624,784312199,193978647,1880796298,192264314,1227133756,871978210}', '{-237495760776853884,3457410592539653191,3668070306467268361,-7472712765327725586,-4437078653226926611,2411963250471070572,-6308805185083954064,-5514544575185436686,-8098300056415450285,5097561964874708819,-3387607959132235718,7764612297558879223,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (9, '2026-12-26 11:25:59.006855+00', 'kind
c469
requester
operator
key.issued
key_w7pmmtv6vqgmp3vpsc2n
evt_r10dkj7nfkxhsa9v6ah5
person_y50j9ft73wym4r9s2d13
system
name', '{295252274,1621124354,986374880,1006916073,195553171,2044496469,238126473,524095566,1374361975,1973692781,124416289,2029655253,1525661493,1185399710,1748051676,714268316,801969390,492124080,563297078,2106376109,166322988,1392193713,300785272,681821672,549808231,1284320352,1864092982,392097559,2077645574,2112721674,23501981,511013195,95050901,226977669,647689527,668556855,1385159844,110607827,147362642,1735938292,1870800075,1425628061,298738015,2097420962,811699380,1430323723,984387975,1453618247,1052113628,1959496241,756637733,1939556079,70331310,1461116055,943490425,732604442,906297294,609757465,1336434118,698318703,1544731106,2043980783,2127981024,109511896,906590377,399025162,274712946,181407501,931052391,2037824541,1325659793,110665560,813977134,2065096405,1074332300,591625853,56422327,1162368468,1457246088,1090768728,1152587641,2012036397,534637894,350966260,1260706205,951944861,126339490,113251200,1300507918,2136288538,1932925752,789692163,675941968,959366607,501374572,924340718,743481403,580601218,1298522166,673273231,397879172,2044673207,530377491,1394381925,1272864178,1968859167,1480126453,272940139,730961892,59148624,784312199,193978647,1494681281,821333761,1880796298,528797899,871978210}', '{7764612297558879223,-6539056444014295130,-237495760776853884,3457410592539653191,3668070306467268361,-7472712765327725586,-4437078653226926611,2411963250471070572,-6308805185083954064,-5514544575185436686,9131189821012199470,-8098300056415450285,5097561964874708819,-3387607959132235718,-5378347550301447940}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (10, '2026-12-26 11:25:59.014552+00', 'person_kvqv673mj9g9tvvszqq7
kind
person.added
requester
operator
colleague
system
evt_9ye0e24jdbrktvgvmwr3
true
name', '{310772065,1006916073,1926377732,1755614201,195553171,2044496469,2134259741,940401594,1694366360,1374361975,124416289,1119169876,2130585158,1686784595,1748051676,1392193713,727907736,2075024824,300785272,430126567,2025145223,1776343385,154047393,681821672,1308151154,702269273,138877562,1555048549,226977669,1183036354,1706726209,790450977,165215032,1952177953,1223672748,2123184627,153385424,367931782,926744820,811699380,1145434891,198241456,1453618247,1062943309,1544144518,1005614764,1489770552,70331310,1461116055,906297294,698318703,1336434118,1544731106,1824881135,230160954,906590377,568421762,274712946,1233984574,2037824541,1325659793,110665560,813977134,1074332300,235882801,1733289990,56422327,1180513261,1090768728,1457246088,1661468954,1171735380,350966260,757457721,2012036397,200222770,859974510,951944861,437527180,126339490,113251200,1514200846,211616209,2136288538,1189397003,789692163,1080771933,533614945,675941968,501374572,56617646,2044673207,530377491,1272864178,806403118,1480126453,1182676201,193978647,1761749801,1880796298,457158129,880222006}', '{4957658204415681024,-237495760776853884,-4359928063576399736,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-3387607959132235718,7764612297558879223,-3365515407143747044,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (11, '2026-12-26 11:25:59.017413+00', 'person_kvqv673mj9g9tvvszqq7
kind
operator
921a
key.issued
colleague
system
evt_hw1m6mqzayvywh7sbw0z
key_4wb7a43sm69we3c87wbf
name', '{310772065,1006916073,1926377732,195553171,290327527,2044496469,2134259741,940401594,1735149744,1374361975,363074594,124416289,1161981716,1219855219,1142085184,1748051676,1392193713,1712250601,2044399004,2075024824,300785272,1997428300,430126567,2065598849,154047393,681821672,138877562,511013195,226977669,1183036354,1706726209,967443775,790450977,165215032,749628626,153385424,367931782,1584243648,926744820,2097420962,1091333708,1419838886,984387975,67469410,198241456,1453618247,1062943309,267435405,916554127,1544144518,1489770552,70331310,1461116055,1680977545,698318703,1001392090,1336434118,906590377,568421762,274712946,181407501,1233984574,734626148,1325659793,2037824541,427817027,110665560,1033581113,1074332300,455529670,56422327,1162368468,1661468954,1090768728,1239534109,1171735380,1769593015,350966260,757457721,2012036397,534748880,126339490,1885516042,11245177,1300507918,440992459,2136288538,1046789049,194231020,1932925752,789692163,322237039,714934366,1555041680,875211171,1080771933,1104319067,533614945,675941968,690952459,501374572,743481403,1137010530,1995842678,2044673207,530377491,664333945,806403118,759297035,2135896846,1551572977,1480126453,1182676201,1761749801,821333761,1880796298,1193384008}', '{4957658204415681024,7764612297558879223,-6539056444014295130,-237495760776853884,-4359928063576399736,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,-4568474376209167566,5097561964874708819,-3387607959132235718,-5378347550301447940,-3365515407143747044}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (12, '2026-12-26 11:25:59.025346+00', 'kind
finance
evt_4vmbf7zz9zypbyse1nrf
group.added
operator
system
name
group_benss5ys6xb808ye6z0d', '{460112251,1006916073,1755614201,195553171,2044496469,2133454959,124416289,1120437924,917237096,1366661722,1053776075,1392193713,1238336113,1790410695,2044399004,300785272,2062377531,542218315,2045234051,681821672,1334179323,55118576,566925952,963555717,226977669,2033880207,1952177953,2123184627,1260563429,991731198,587727761,15338939,651135638,337691473,1477924440,2033375964,248007795,1145434891,1312212088,1453618247,954169340,1033291460,1005614764,70331310,1845680819,1461116055,1336434118,446167126,1027787044,906590377,471425662,274712946,2037824541,1325659793,1291941072,1558333509,1074332300,157626145,1635398653,1356489676,1754789913,507075939,2012036397,350966260,126339490,1281731451,367347462,2136322969,125521872,996775408,1711458296,789692163,771529497,477987626,675941968,1226915061,501374572,340278509,1765836372,2044673207,649068761,530377491,1480126453,1526941500,1880796298,1853044616,1452767512}', '{-237495760776853884,3457410592539653191,-3614015684584334742,-7472712765327725586,2411963250471070572,-6308805185083954064,1406520234708500751,-8098300056415450285,5097561964874708819,-3387607959132235718,7764612297558879223,-302544938644020225}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (13, '2026-12-26 11:25:59.029786+00', 'kind
person.added
finance
operator
evt_aww6t9nr3btxyf4cfag5
system
person_z85mc1f80tv3a6436jgv
true
name
reviewer', '{383126847,1317169520,1006916073,1755614201,195553171,2044496469,1435993317,1938138662,1577426318,174570894,1374361975,979896924,1985733314,124416289,774764808,1119169876,2130585158,1833014405,1441476728,1748051676,1392193713,1238336113,300785272,2045234051,681821672,203798997,288597570,2139018695,1905161584,226977669,1631764764,1669209618,424248976,828980183,1557683153,1611309874,1952177953,1223672748,2123184627,28916868,2098185003,587727761,1659628534,1145434891,1312212088,1453618247,2067096387,2048115963,410907456,1005614764,70331310,1461116055,1977536319,906297294,698318703,1336434118,1476146003,1330018895,1907547302,906590377,274712946,2100353653,571550763,2037824541,645659199,1325659793,110665560,813977134,769516645,1558333509,1074332300,84539339,741543646,1180513261,1090768728,777135491,2012036397,350966260,460177012,126339490,1514200846,996775408,2136288538,173810246,789692163,247934014,675941968,2041534019,501374572,82581347,2044673207,530377491,1130439260,1480126453,1669212257,290394111,1880796298,1452767512,1320132638}', '{7764612297558879223,7345641709599892416,-237495760776853884,3457410592539653191,644259461493136490,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-3387607959132235718,2137167307713740986,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (14, '2026-12-26 11:25:59.032305+00', 'kind
43bb
operator
key_j2bjws7fxjn5hkc9k52r
key.issued
evt_x5qe3f79vx4tsrxafv2z
system
person_z85mc1f80tv3a6436jgv
name
reviewer', '{827557940,1006916073,195553171,2044496469,1938138662,1577426318,172591914,174570894,2053562864,1374361975,979896924,1985733314,124416289,774764808,1833014405,1826107315,1177284921,426432441,1748051676,816008165,185491497,273166835,1392193713,2044399004,300785272,488947151,681821672,1424486066,393823019,679067820,1769236272,288597570,2045482960,2139018695,511013195,226977669,1631764764,424248976,828980183,1557683153,1611309874,1090645984,579977231,1181616961,1397348026,624028055,2097420962,1801913030,1281825994,1470926996,541133822,1078326629,984387975,638449448,1453618247,174855566,2048115963,437428616,410907456,1583113730,70331310,1461116055,1414413427,906297294,1336434118,698318703,1476146003,1330018895,1907547302,1748823634,1738690693,2036590540,906590377,274712946,2100353653,181407501,571550763,2037824541,1325659793,110665560,813977134,769516645,1074332300,1162368468,542962482,1090768728,866209225,2012036397,350966260,1161873966,697005958,460177012,1174042765,126339490,1300507918,2136288538,1932925752,789692163,1982912569,1542858017,675941968,501374572,743481403,1525086900,82581347,2044673207,530377491,1130439260,1068676069,1480126453,798702476,290394111,821333761,1880796298,2017858193,774680810,1320132638}', '{7764612297558879223,7345641709599892416,-6539056444014295130,-237495760776853884,2137167307713740986,3457410592539653191,644259461493136490,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,4132341233646695576,-5378347550301447940,-3387607959132235718}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (15, '2026-12-26 11:25:59.042605+00', 'kind
person.added
finance
second
operator
evt_pp6t482b5xt6yv3t375b
system
person_2gtxdcn8vcs0s8d8rj9s
true
name
reviewer', '{108436035,1116196484,287490202,126569513,1006916073,1755614201,195553171,2044496469,1362244513,1374361975,764590397,1915978900,979896924,124416289,1119169876,1908006082,1833726983,2130585158,1833014405,1644591742,1748051676,479831152,225107718,1392193713,2105472066,1238336113,300785272,2045234051,681821672,828189280,1049461451,421951957,475882374,2139018695,1048143751,492611683,226977669,1618942400,885574252,605365190,1952177953,2034819106,1223672748,2123184627,1007277710,587727761,1145434891,1312212088,1453618247,2048115963,1005614764,70331310,1461116055,527535386,906297294,698318703,1336434118,308650068,1907547302,630894230,1018839882,906590377,1853506672,314600324,274712946,1639809449,2037824541,1325659793,110665560,813977134,1558333509,1074332300,443185602,1180513261,1090768728,2012036397,350966260,1069537594,126339490,1514200846,1718445536,612243345,996775408,2136288538,1591694136,61155294,627615679,677041066,789692163,675941968,501374572,1104993316,82581347,2044673207,530377491,1624216732,297384887,1480126453,396446513,853790733,1880796298,1452767512,1388138580,4020082}', '{-779970706884371004,-2536965045285933658,-237495760776853884,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,758171146788015507,5097561964874708819,-3387607959132235718,7764612297558879223,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (16, '2026-12-26 11:25:59.045612+00', 'kind
second
operator
e560
key.issued
evt_j903pf5pagrwfz18znqh
system
person_2gtxdcn8vcs0s8d8rj9s
name
key_w3b2bt56hqtm8g1ygf7k', '{108436035,1116196484,126569513,1006916073,195553171,927900202,2044496469,1142428340,1045848311,238126473,1374361975,764590397,2032137216,1915978900,124416289,2047524300,750205582,1267971765,1833726983,133178527,1748051676,68271168,225107718,2105472066,1392193713,507024617,641267540,384484436,300785272,1227756921,681821672,828189280,1049461451,511013195,226977669,548404306,1774587829,605365190,1349300039,2034819106,384195545,268185846,1007277710,171426786,425578222,1201394850,2097420962,1401952845,984387975,1453618247,1222701739,528064704,70331310,1461116055,1336434118,698318703,308650068,1088883949,1018839882,906590377,1552506072,1273797107,274712946,181407501,1639809449,2037824541,1325659793,110665560,1074332300,1329319532,1162368468,1191984027,1090768728,2090099009,2012036397,350966260,1069537594,126339490,246941921,612243345,1300507918,2136288538,61155294,627615679,1852523515,677041066,1932925752,789692163,372329685,675941968,504837786,501374572,2035995072,743481403,1104993316,1086611432,157379593,2029568576,2044673207,530377491,1582241029,1068676069,1663230348,1533251182,297384887,1480126453,730961892,396446513,853790733,821333761,1880796298,1388138580,511633441}', '{-467281355525980031,7764612297558879223,-6539056444014295130,-779970706884371004,-2536965045285933658,-237495760776853884,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,758171146788015507,5097561964874708819,-3387607959132235718,-5378347550301447940}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (17, '2026-12-26 11:25:59.05741+00', 'kind
person.added
finance
operator
person_v572nt9t0js4p570cat5
third
system
evt_kkmq3zkrjsd59c28ya1q
true
name
reviewer', '{1006916073,1755614201,195553171,2044496469,1979693892,137912193,1374361975,975518329,979896924,1680068188,124416289,1119169876,2130585158,828474152,452563174,1833014405,480695637,1748051676,1100275019,179338057,2018825119,1392193713,1238336113,300785272,2045234051,772878107,681821672,1489296357,1480089219,240863647,2139018695,1156897112,226977669,381460211,1952177953,1365205972,1223672748,2123184627,900865474,1840067904,1714688325,587727761,1145434891,38563686,1312212088,1453618247,1189022471,2048115963,1538676598,249039905,1005614764,70331310,1461116055,906297294,698318703,1736648501,1336434118,1907547302,1335683970,906590377,146760118,274712946,2037824541,1325659793,124037421,110665560,813977134,1558333509,1862460465,1074332300,919573173,297957584,1180513261,1090768728,923239510,350966260,2012036397,126339490,619815859,1514200846,1964145814,1062760399,996775408,2136288538,789692163,2092959707,1671491323,675941968,501374572,1754600459,82581347,2044673207,530377491,17830011,1081581146,637366378,1480126453,1524159780,1711560773,629551162,1880796298,1452767512,1252746295}', '{-626056279593414461,-237495760776853884,3457410592539653191,-5310980708369857172,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-6630835468329419078,-3387607959132235718,7764612297558879223,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (18, '2026-12-26 11:25:59.060719+00', 'kind
evt_rqqbwnyrgagydby6bp0x
c0d7
operator
person_v572nt9t0js4p570cat5
key.issued
key_fxvj6d4am8xv55qhn7ny
third
system
name', '{933327294,1006916073,23945817,195553171,1200466588,488824018,270835692,2044496469,1959374159,137912193,1374361975,1680068188,124416289,1119169876,431556856,1254634726,452563174,1316499854,523205532,480695637,1038689296,77533636,1748051676,1532532538,1100275019,179338057,2018825119,1487808660,1392193713,1492421646,300785272,772878107,681821672,1439181182,1489296357,940019789,1480089219,240863647,511013195,1156897112,226977669,381460211,900865474,374346728,1714688325,2097420962,2093210243,1682031133,1063024343,984387975,1453618247,1189022471,516523933,1538676598,1993188539,70331310,1461116055,906297294,1336434118,698318703,1736648501,137226392,847324060,821532276,906590377,399025162,274712946,181407501,2037824541,1552496152,1325659793,110665560,1862460465,1074332300,1405683032,56422327,1162368468,2007293508,1090768728,766671504,2005564304,923239510,2012036397,350966260,126339490,619815859,2078290093,275578583,350752027,1515600908,1787410910,1300507918,2136288538,996775408,1932925752,789692163,1726136996,362324620,1671491323,675941968,501374572,972051042,1626706213,743481403,56609189,2044673207,530377491,17830011,982386087,1081581146,1480126453,1524159780,1880796298,821333761}', '{-673822257767011742,-626056279593414461,-6539056444014295130,-237495760776853884,7764612297558879223,3457410592539653191,-5310980708369857172,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-6630835468329419078,-3387607959132235718,-5378347550301447940}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (19, '2026-12-26 11:25:59.06931+00', 'kind
evt_j2k5zhr6j3vyhqzm33aw
group_1mpe98fg35ctv4krrkhe
group.added
operator
system
name
legal', '{1520713554,1006916073,1450993115,1449939710,1755614201,1095059429,195553171,2044496469,124416289,292594103,496892485,122722657,2086736180,185491497,1392193713,33502940,1790410695,300785272,1881892361,2109425596,681821672,1514374228,963555717,226977669,1671886961,1952177953,988299303,2123184627,1645297871,15338939,976775094,1520751041,1145434891,1453618247,1183366562,733492977,1005614764,70331310,1461116055,907757319,2116338647,1336434118,436630489,389636568,906590377,274712946,2074197251,2037824541,1325659793,1291941072,1074332300,8245242,157626145,27738669,1356489676,1594583491,761207089,859271778,2012036397,350966260,1804164253,387537842,126339490,377669809,1747223994,784324674,789692163,744700174,675941968,959686681,501374572,1490601416,1019050041,1106147291,2048383881,2044673207,530377491,1068676069,1480126453,789243142,1556533159,1727435355,1880796298,1258512767,511633441}', '{-2556208182481097246,-237495760776853884,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,1406520234708500751,-8098300056415450285,5097561964874708819,-3387607959132235718,7764612297558879223,-302544938644020225}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (20, '2026-12-26 11:25:59.073694+00', 'kind
person.added
operator
outsider
person_x4ec14qzx9ebrz5wzren
system
evt_egfj4gwndgjeryq6ja9n
true
name
reviewer
legal', '{1496338020,869615245,156933916,1277318212,1006916073,1755614201,195553171,2044496469,1137019610,1445029609,262245235,983885910,589141423,1374361975,1228015427,979896924,124416289,1119169876,842958074,2130585158,1833014405,810441361,126861503,1075342719,1748051676,2138185975,122722657,1487625477,1392193713,1704665626,296272749,641490736,300785272,1002645906,681821672,530085098,1230238268,2139018695,1789017682,226977669,1827727120,1162001651,1852445723,1952177953,988299303,1223672748,1181616961,2123184627,600931749,1105850386,1810130886,1520751041,1145434891,1369142147,1453618247,1612314675,126454190,2048115963,1460507150,1005614764,70331310,1461116055,906297294,698318703,1336434118,1907547302,842688721,906590377,274712946,1026112011,2037824541,1325659793,110665560,813977134,1074332300,1180513261,1090768728,1192936909,2012036397,350966260,126339490,1514200846,1870316502,2136288538,916923832,789692163,252763771,744700174,675941968,425469179,161564490,297831898,501374572,98417764,82581347,2044673207,530377491,560340221,1480126453,1713565312,1559574220,1880796298,1080176425,1258512767}', '{-6220341296084089436,-2342997300958794108,-237495760776853884,3457410592539653191,6510862677032006537,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-3387607959132235718,7764612297558879223,2106383096795928508,7467586557986299356}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (21, '2026-12-26 11:25:59.076286+00', 'kind
operator
outsider
key.issued
person_x4ec14qzx9ebrz5wzren
name
key_z2myd6r6vbrwq0pqcw14
system
evt_209ahzqpz5z8bw7hggp9
062c', '{2054025104,1006916073,195553171,2044496469,1137019610,2039170563,1345419544,262245235,1258971963,1374361975,1228015427,1867047572,1679912198,680712394,1233502353,124416289,1883826814,313168629,842958074,810441361,126861503,1075342719,1748051676,1487625477,1202055261,225107718,1392193713,1704665626,296272749,641490736,300785272,1157316939,749110466,1299250747,668821833,681821672,651967195,191103642,1655514391,1789017682,220657686,511013195,226977669,828980183,1852445723,1954261124,2073419900,1181616961,1009401472,1105850386,2097420962,1352194274,1810130886,2103068862,984387975,1453618247,1612314675,1460507150,100287299,70331310,1461116055,698318703,1336434118,1561042558,348727738,906590377,116261192,274712946,181407501,2037824541,1325659793,110665560,866833475,1074332300,1341968526,1162368468,1090768728,1192936909,350966260,2012036397,126339490,1144869052,1300507918,1870316502,2136288538,1598031121,916923832,1932925752,789692163,252763771,1161313041,2005745195,1134931217,745974539,675941968,779053313,161564490,297831898,16671817,501374572,743481403,98417764,2110896436,2044673207,530377491,425585551,1480126453,1713565312,899574633,1559574220,1048693779,821333761,864066524,1880796298,1080176425,2084788310}', '{-6159933297576819837,-6220341296084089436,-2342997300958794108,-6539056444014295130,-237495760776853884,7764612297558879223,3457410592539653191,6510862677032006537,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,-3387607959132235718,-5378347550301447940}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (22, '2026-12-26 11:25:59.087731+00', 'kind
operator
evt_redp8gs7g7syj1bzty59
m
default
model.saved
model_gskv84y2jqjp7pat4y69
system
model
name
http://127.0.0.1:44187/v1
base_url', '{1390355758,2054025104,1387442328,1006916073,107114672,195553171,885312360,2044496469,1273308117,2044561859,16539166,1170455612,1231669552,580722561,1888893073,1053299909,47992716,1104775975,124416289,1808652045,199834781,1344028135,1219855219,1720778835,1887500596,1362421644,884041306,1063965270,1616543536,1392193713,739614985,2044399004,1168965647,300785272,460043209,1069495426,681821672,1090099914,268617077,1538714477,226977669,1436187097,1282319718,641973742,1771732260,850378076,716381551,900865474,982508337,2013109254,15338939,2147299503,1870315068,2071593601,682161298,13232272,1453618247,374580490,665428582,675065627,954169340,1979039114,2100342727,1413898681,70331310,1461116055,906297294,1336434118,911592233,1782780764,906590377,399025162,617267706,274712946,2037824541,1928736486,1325659793,2000080997,813977134,647350560,1074332300,1021962602,515364981,1839434462,1350283421,807942922,909852922,1805547870,1234706757,2012036397,350966260,126339490,1762071990,168237855,789692163,830929115,200944036,2033628447,837475020,1270613721,434359371,675941968,501374572,1573561146,1106147291,1865952506,2050695895,2044673207,530377491,1456293806,929184295,1480126453,1443400312,1044636030,1880796298,1200804837}', '{-237495760776853884,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,3171559418416932213,-3387607959132235718,7764612297558879223,4186625516077663386,-6233821313713332194}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (23, '2026-12-26 11:25:59.103258+00', 'user_input
properties
parameters
打开保险箱
type
string
evt_axqdt0zzck9az1wmnddn
samples
open_safe
skill_eheza5hmyh7dajynsgap
instructions
kind
gives the made-up safe''s code.
why
operator
risk
1
skill.saved
description
the code is 1234.
system
high
name
action', '{1769199404,793236919,1181690772,1152464338,1363812637,1367278711,1006916073,898453326,195553171,1206811323,814514885,2044496469,828836434,707370339,239533701,156354295,1435993317,1529735292,1015245472,1437992949,1787021986,1887932037,777474556,995648808,238126473,1307701329,259813142,1270427526,1749679011,1573670158,1053299909,308890134,1111032332,1247340069,1983612057,124416289,1172837160,1119169876,140220099,1830320464,1818413993,1871824315,1219855219,696873291,796945783,287893813,878667835,1887500596,173012188,998938700,60074804,1392193713,701289358,1475771042,300785272,1577161413,2073844403,318864913,1069495426,1934124553,681821672,455624466,511013195,1442334840,2060473574,226977669,1062724804,1282319718,1471636213,1505019830,1438111731,1009926050,1562860067,1952177953,1485794203,254593573,716381551,496776143,945326485,161353556,490117471,356105981,484086536,1750067222,15338939,1946712427,1174579015,296334282,1453618247,665428582,1930011660,1461116055,70331310,566916920,804669223,1659569732,220017211,246759201,49938574,1421305994,1336434118,906297294,643405359,1177347116,1485572034,1339408397,1187638052,1952746925,98227754,906590377,1756678782,274712946,749277923,1958886525,1187351191,505591539,2037824541,1325659793,1113836978,555365340,282120784,1597742989,1175891623,1273944572,1074332300,1452908263,613658386,1816761686,18928910,56422327,2021847594,265425991,1350283421,1090768728,874437285,909852922,1833885669,350966260,2012036397,287750571,1436527469,126339490,619815859,189384339,1156915654,998518131,837867659,1752612236,420410797,896477813,1932925752,642987365,789692163,1636901562,2033628447,954255560,604524509,654535693,675941968,817769523,2042765544,501374572,1379418578,360176098,754960562,1354563237,1220971223,604295138,231256645,1698173351,1106147291,2044673207,607425783,1159374729,530377491,729648145,352405496,1871120037,200111311,1579482736,1153154915,1107776983,883883482,992776023,1480126453,1398338526,1319777616,1143222761,919999937,903506815,1044636030,1761749801,1880796298,2016502348,797285169,1606418472,578177808,1865823183}', '{-237495760776853884,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,-100461882120428847,5097561964874708819,7280012860007496371,-8449503344508871045,-3387607959132235718,7764612297558879223,3817016218889709788}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (24, '2026-12-26 11:25:59.11067+00', 'kind
evt_terxzfjvyyng1svgh98y
agent_am2yw6g2j0w6nr61nsg8
agent.saved
operator
support
default
open_safe
skills
system
model
name', '{1695897030,1006916073,107114672,195553171,852647612,2044496469,1203856160,1273308117,1435993317,566800102,1495254033,981809454,1053299909,2093333753,1983612057,124416289,1119169876,1887500596,2143155086,561133652,60074804,1392193713,1440610762,300785272,177256829,503551400,847186003,1069495426,681821672,1547326174,1911539892,226977669,1945886605,1282319718,641973742,853538096,1952177953,607452999,716381551,928585754,988231951,326215934,2034494431,394312150,2004147825,682161298,1453618247,70331310,1461116055,811859633,1840476526,1336434118,119417598,1707666937,1339408397,322717040,906590377,1684603315,1449243362,274712946,2037824541,1325659793,1074332300,613658386,670318505,1466441271,515364981,265425991,1350283421,807942922,120329661,909852922,786636977,1750387247,2012036397,350966260,464068077,126339490,1352140889,85740342,1762071990,2117024798,789692163,1256971821,1373880865,200944036,954255560,1668904592,675941968,501374572,1379418578,2134387617,231256645,2044673207,530377491,385845223,263467166,929184295,817096771,1480126453,1465542253,578676867,1880796298,214485356,360355694}', '{-237495760776853884,6942460112286474562,3457410592539653191,-7472712765327725586,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,1713404450741984217,7764612297558879223,6519116721218549530,2242000693414089597,-3387607959132235718}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (25, '2026-12-26 11:25:59.122815+00', 'user_input
properties
parameters
打开保险箱
type
string
published from a definition file.
approvers needed: 1
1.0.0
samples
ver_a3tm6ksesh45xdk3fmxa
open_safe
skill_eheza5hmyh7dajynsgap
instructions
true
100
false
kind
gives the made-up safe''s code.
why
it takes why.
skill.published
operator
risk
evt_7g1s38va98dc6pfm30tf
risk: high
description
the code is 1234.
system
high
name
approval expires after: 24h
approved by: any reviewer
action', '{1937389090,2054025104,1207394111,1006916073,898453326,195553171,707370339,81666305,4315703,156354295,238126473,308890134,54793532,1172837160,1698176094,563104142,8841618,1174178954,796945783,992766332,287893813,998938700,1268417059,45231276,1475771042,300785272,1577161413,1925663139,468629309,886136439,179033096,496776143,945326485,56868155,490117471,356105981,484086536,1904649663,1453618247,1892463207,623469369,70331310,804669223,1659569732,220017211,246759201,49938574,906297294,697999663,1336434118,1715136359,1952746925,1779582063,1756678782,1473329852,1958886525,2037824541,1325659793,1597742989,1273944572,1074332300,1452908263,1136648320,874437285,126339490,1514200846,1206248534,642987365,1758093463,1636901562,1374671268,1363622810,604524509,675941968,846855130,82581347,1698173351,1106147291,231256645,530377491,607425783,1159374729,757210690,1871120037,1153154915,1480126453,1319777616,1766686848,1177481211,2016502348,2055506226,797285169,578177808,1769199404,1361757888,1363812637,1552765112,1689729127,1832378537,535161121,828836434,777474556,869366794,1053299909,1247340069,1871824315,906469607,138410502,610649992,96958646,276232504,1069495426,2095346676,468544111,1709717205,1835852142,511013195,1442334840,2060473574,2030692243,1282319718,1471636213,1505019830,1438111731,15338939,2071593601,2119293650,2048115963,1930011660,1631806790,1177347116,1485572034,1852494255,1187638052,98227754,1140194693,813977134,1175891623,613658386,1090768728,1262236659,1866938422,350966260,2012036397,804582729,2073769882,1753579488,168237855,1798655104,789692163,954255560,654535693,383123654,785384863,297511029,357543327,1579482736,1351672562,883883482,881327347,916266130,1745711530,1181690772,685018493,2043264657,1206811323,239533701,1015245472,1437992949,1787021986,538184452,85982676,1270427526,979896924,124416289,1119169876,140220099,1940011096,1818413993,2130585158,1833014405,1219855219,878667835,895460673,173012188,225107718,60074804,701289358,2073844403,217016849,866280623,681821672,1429821922,404471993,455624466,226977669,1062724804,1183766813,63355401,1562860067,1952177953,1485794203,1098355847,900865474,1151758753,587727761,1750067222,17048344,1083972970,587568238,665428582,954169340,1461116055,566916920,1907547302,1339408397,274712946,749277923,505591539,1384377262,282120784,1664774714,18928910,56422327,265425991,1344856314,287750571,1436527469,965706910,619815859,189384339,1156915654,1072298375,1752612236,996775408,896477813,640661546,2033628447,754960562,604295138,2044673207,2996994,352405496,992776023,1143222761,1398338526,919999937,903506815,56568077,658831197,1761749801,1880796298,191376657,1865823183,793236919,1291273786,1367278711,107114672,68782766,814514885,2044496469,1307701329,1088761104,1573670158,1983612057,1830320464,345243269,1887500596,1392193713,1457143062,1934124553,2139018695,1278024326,1223672748,254593573,161353556,1179291996,296334282,677696043,1179622152,643405359,121172682,906590377,1187351191,1978995337,2077068703,1816761686,2021847594,1518227884,1880414804,1833885669,998518131,420410797,864921446,1932925752,1536134236,587640943,1129565980,501374572,1379418578,1275586790,1354563237,1220971223,1353618160,729648145,200111311,1107776983,404750305,925549580,1606418472}', '{-4850899729860216603,-161051154834854536,-237495760776853884,3457410592539653191,-1112633956025762230,-7472712765327725586,-6476191567937073137,2411963250471070572,-6308805185083954064,-8098300056415450285,5097561964874708819,7280012860007496371,-8449503344508871045,-3387607959132235718,7764612297558879223,-7386983685125556514,3817016218889709788}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (26, '2026-12-26 11:25:59.324081+00', 'kind
run_j35k40qw5k5yvyr2m901
requester
agent_am2yw6g2j0w6nr61nsg8
support
person
evt_6hp0tcs51yma9e47bfm5
run.started
default
person_y50j9ft73wym4r9s2d13
name', '{1812638609,295252274,1006916073,2029783808,107114672,852647612,1989593564,186829445,1203856160,156354295,534779914,1435993317,351140912,566800102,524095566,1374361975,1495254033,981809454,1053299909,2093333753,1065454409,124416289,61335751,1748051676,801969390,1226876124,492124080,2143155086,563297078,1046464028,674976352,561133652,166322988,1392193713,610635147,44433385,1099984176,1440610762,1030275943,177256829,503551400,847186003,1864092982,1597694672,1479376153,2112721674,1911539892,23501981,289630289,1664545736,226977669,1176094555,647689527,1282319718,853538096,1952177953,515021456,1735938292,1257577631,988231951,124994489,394312150,1425628061,811699380,2004147825,335346467,366081258,25490875,1052113628,1412190057,1959496241,70331310,1693297930,316345094,380009330,906297294,1840476526,119417598,698318703,1336434118,1544731106,1895177090,322717040,593753336,1449243362,709877067,647302154,249314570,2037824541,110665560,813977134,1074332300,1894753938,1466441271,515364981,1569936849,1457246088,1090768728,807942922,1152587641,161088809,786636977,350966260,2012036397,951944861,1091697833,113251200,208444283,1352140889,1762071990,2136288538,2117024798,789692163,1373880865,1838419499,1455933882,1855240668,959366607,1497925476,501374572,1171666288,2134387617,397879172,1895242939,2044673207,1272864178,814610530,1068676069,929184295,1812492563,272940139,59148624,784312199,193978647,789604046,1465542253,214485356,1880796298,871978210}', '{-1210969337053471165,6942460112286474562,3457410592539653191,-1451314313189191831,3668070306467268361,-7472712765327725586,-4437078653226926611,2411963250471070572,6540880068867954444,-4364290841138090160,-5514544575185436686,-6308805185083954064,-8098300056415450285,887783059944317941,5097561964874708819,-3387607959132235718,7764612297558879223,6519116721218549530}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (27, '2026-12-26 11:26:00.30034+00', 'agent_am2yw6g2j0w6nr61nsg8
ver_a3tm6ksesh45xdk3fmxa
open_safe
open_safe: why 盘点
true
盘点
kind
check
requester
switches
support
high
person_y50j9ft73wym4r9s2d13
duplicates
name
run_j35k40qw5k5yvyr2m901
1.0.0
call_p0nf631v021ccs7r872d
skill_eheza5hmyh7dajynsgap
rate_limit
passed
version
evt_nv5c7jmk041sysaedrtd
agent
schema
why
run
call.accepted
permission
rules
appr_rm1qnsshhp0nt7yv7494
live
approvers', '{1333416962,2054025104,1006916073,186829445,866506016,81666305,707370339,238126473,1495254033,1878400924,1372784314,1782123866,544544163,725085808,8841618,1748051676,801969390,2143155086,1847975117,45231276,1577161413,479574795,2138357465,1864092982,1597694672,179033096,1878779538,647689527,546395312,853538096,2134214918,394312150,484086536,1500062512,2004147825,1201625562,1232016053,366081258,1052113628,623469369,350009470,1880754001,70331310,263877867,906297294,311847945,1840476526,220017211,1659569732,1336434118,636175063,1473329852,647302154,1958886525,2037824541,1597742989,1074332300,1105020279,161088809,1797266386,786636977,951944861,126339490,113251200,1514200846,2136288538,773201506,1206248534,1758093463,1636901562,231256645,1106147291,814610530,193978647,1725010760,2055506226,31850084,1964238264,1769199404,387914148,1361757888,1597793014,1123120406,1689729127,1643941218,828836434,1227359931,1681743384,1435993317,566800102,351140912,1374361975,869366794,981809454,1731750418,514128933,566699501,1645817110,31506543,1053325886,563297078,1046464028,1995899209,177256829,503551400,1215981977,1069495426,2095346676,1282319718,1505019830,1438111731,1915949193,988231951,811699380,2071593601,2119293650,417303594,335645376,899241700,132336812,1544731106,1442881723,1140194693,806591735,813977134,613658386,1090768728,1563248117,1866938422,350966260,2012036397,208444283,1715935135,2078984387,2073769882,276632729,168237855,1798655104,789692163,954255560,127999427,1838419499,959366607,811887669,1220019220,1068676069,1975035197,272940139,1231911243,916266130,59148624,784312199,1465542253,1095887031,72006260,1258512767,699169793,685018493,2043264657,688859663,1989593564,483922734,1203856160,239533701,852316087,524095566,45958343,525214068,54197911,2093333753,124416289,1119169876,1801336884,2130585158,735284731,1940011096,1219855219,492124080,561133652,166322988,60074804,943091950,463767521,640705016,23501981,226977669,1062724804,2129861867,1952177953,1075154030,691800866,1098355847,900865474,1151758753,1508571096,335346467,1083972970,837519185,1959496241,1412190057,1461116055,964833547,316345094,380009330,698318703,1339408397,1575931174,322717040,593753336,1302580184,110665560,282120784,499649069,1466441271,56422327,265425991,1457246088,1152587641,696751703,533113800,287750571,1352140889,896477813,1373880865,594302566,1451849737,361634387,754960562,2134387617,1338691846,397879172,273684553,2044673207,2996994,352405496,1272864178,1856442248,2043139471,1398338526,1171615274,214485356,1880796298,684178886,1865823183,871978210,295252274,793236919,1367278711,852647612,90476075,2044496469,858958882,534779914,1426969691,450772394,1870554615,1983612057,122229256,1184460287,626707437,674976352,1392193713,610635147,1440610762,847186003,2112721674,1911539892,606055890,2125342434,1223672748,1735938292,254593573,1425628061,1033250447,933088279,1558705300,119417598,644923464,1585444820,33447073,1953658731,1449243362,254633361,822609263,1378348810,1091655988,1187351191,1978995337,2077068703,1816761686,2021847594,1518227884,355907693,938052151,13672746,1091697833,1649554443,864921446,2117024798,587640943,1497925476,501374572,1379418578,1905650994,139328262,1895242939,371177537,1380914849,1627600014,1775595000,1218463042,1517804903,1249904996}', '{7587901501681268225,-4992259167609402871,3668070306467268361,-742971270030561904,6519116721218549530,-2842914237283174493,7280012860007496371,-3387607959132235718,-5222538440970597565,-1210969337053471165,6942460112286474562,3457410592539653191,-1112633956025762230,-8098300056415450285,5097561964874708819,3817016218889709788,-4850899729860216603,-4437078653226926611,4648721163370204139,2411963250471070572,-6308805185083954064,-5514544575185436686,8456743999719594738,-161051154834854536,7764612297558879223}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (28, '2026-12-26 11:26:00.305513+00', '
agent_am2yw6g2j0w6nr61nsg8
ver_a3tm6ksesh45xdk3fmxa
open_safe
open_safe: why 盘点
reviewer
盘点
kind
requester
support
1
f48d9215dd171f758473852548efa40d2c2a079c432f9da5dbe62dd5ce414989
high
person_y50j9ft73wym4r9s2d13
name
run_j35k40qw5k5yvyr2m901
1.0.0
call_p0nf631v021ccs7r872d
skill_eheza5hmyh7dajynsgap
agent
why
evt_5a8d3nm0ygzmbg5g161t
2026-12-27t11:26:00.301339+00:00
approval.opened
appr_rm1qnsshhp0nt7yv7494', '{2054025104,1006916073,186829445,81666305,238126473,1495254033,1372784314,544544163,8841618,1670696467,1748051676,801969390,1502631212,2143155086,1242529663,45231276,1577161413,2138357465,1864092982,1693862535,1597694672,179033096,509239542,647689527,1896237015,546395312,853538096,2134214918,2012704,1280483646,1404899433,394312150,484086536,2004147825,366779914,366081258,1852561266,1052113628,623469369,350009470,1236640689,1880754001,70331310,1906231726,415284639,1659569732,906297294,1840476526,220017211,356366345,1336434118,1147268096,1338352217,1473329852,1319852106,647302154,2037824541,1823391939,1597742989,939436636,1273944572,229854508,1074332300,161088809,1797266386,786636977,951944861,126339490,113251200,516948562,2136288538,1030686503,1206248534,1758093463,1636901562,876826457,82581347,702879029,231256645,1106147291,70452965,739883032,2089815413,814610530,907779160,193978647,1769199404,387914148,1361757888,1327367603,1689729127,828836434,1227359931,618381675,1435993317,566800102,351140912,1374361975,869366794,981809454,1365724160,193265414,1250911440,270111476,1866196291,1053325886,835547941,563297078,1046464028,177256829,1738524623,503551400,1215981977,1069495426,2095346676,543674485,1739528879,968079407,1505019830,1438111731,45228768,1889800587,1915949193,988231951,639040538,17439374,811699380,2071593601,444447956,2119293650,417303594,460561011,2048115963,1063193446,513191171,1544731106,1434114079,287957867,443839401,1140194693,1369460520,813977134,999073183,560851001,613658386,1090768728,1563248117,1866938422,737827337,350966260,2012036397,208444283,1715935135,2078984387,2073769882,1110009188,168237855,1702314386,1798655104,789692163,1545800272,954255560,1838419499,959366607,811887669,981724706,357543327,921257805,1068676069,1145831106,1975035197,1649679040,272940139,1231911243,916266130,59148624,784312199,1465542253,1034444710,1608389845,1101158310,685018493,2043264657,2037528465,688859663,1989593564,1462340978,1203856160,239533701,524095566,831121803,2093333753,979896924,124416289,1801336884,1833014405,1219855219,1113101783,492124080,561133652,166322988,60074804,225107718,1377779460,943091950,266403582,1979157191,23501981,226977669,1062724804,1917352724,1952177953,1075154030,1098355847,900865474,1151758753,1894391076,335346467,1083972970,1633735386,665428582,1959496241,1412190057,1461116055,964833547,316345094,380009330,698318703,1907547302,1339408397,322717040,593753336,1956361011,110665560,282120784,703253947,169003202,1466441271,56422327,1527808947,265425991,1457246088,1152587641,1606342174,533113800,135366800,287750571,1352140889,996775408,896477813,1373880865,1451849737,361634387,754960562,2134387617,397879172,2044673207,2996994,352405496,1272864178,1398338526,214485356,1880796298,1931038712,684178886,1865823183,871978210,295252274,793236919,1896217798,1367278711,852647612,2044496469,78763326,356136184,534779914,1426969691,450772394,466316454,1870554615,1983612057,951601264,122229256,1184460287,674976352,1392193713,610635147,1440610762,405402049,847186003,1444921083,2009750007,2139018695,359698740,2112721674,1911539892,606055890,1735938292,254593573,1055122855,1149406728,1425628061,933088279,1558705300,119417598,204947870,644923464,1453225055,1814915371,1445599088,1953658731,1449243362,1175061950,1187351191,1978995337,2077068703,1816761686,2021847594,1880414804,938052151,1091697833,1649554443,864921446,2117024798,399223640,1161313041,587640943,1188846653,1497925476,501374572,1379418578,1905650994,139328262,168456640,1639846976,1895242939,717516526,1679241126,1873439591,1380914849,1627600014,1775595000,546673050,1310470299,1517804903,1811953078}', '{7587901501681268225,-4992259167609402871,3668070306467268361,-742971270030561904,6519116721218549530,-2842914237283174493,7280012860007496371,-3387607959132235718,8627267921320203192,-7263802651227922111,-1210969337053471165,6942460112286474562,3457410592539653191,-1112633956025762230,-8098300056415450285,5097561964874708819,3817016218889709788,-4850899729860216603,-4437078653226926611,4648721163370204139,2411963250471070572,-6308805185083954064,-5514544575185436686,-161051154834854536,7764612297558879223}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (29, '2026-12-26 11:26:00.342414+00', 'author
user_input
properties
person_rp3mftgqzgcdxt2h1qmt
parameters
打开保险箱
type
evt_ehhmjgzkg00d7fp3w71h
string
low
samples
open_safe
skill_eheza5hmyh7dajynsgap
instructions
2
kind
gives the made-up safe''s code.
why
person
risk
skill.saved
description
the code is 1234.
name
action', '{1769199404,970861946,793236919,1181690772,1166433755,1363812637,1367278711,1006916073,898453326,1938642066,792357164,1206811323,2044496469,1445029609,707370339,828836434,814514885,239533701,156354295,1015245472,1913848802,1437992949,1787021986,640890345,777474556,238126473,1307701329,1374361975,1270427526,1573670158,1053299909,308890134,1247340069,1983612057,124416289,1172837160,1119169876,140220099,1830320464,1818413993,1871824315,510363564,796945783,1229208656,1748051676,287893813,1887500596,878667835,1876527771,1228249401,638870720,173012188,998938700,225107718,1018313330,60074804,1392193713,701289358,462581179,252058718,1475771042,1505370185,1853790683,1577161413,2073844403,797469710,1069495426,1934124553,455324482,455624466,208304871,511013195,1442334840,2060473574,226977669,1062724804,1282319718,1471636213,1505019830,1438111731,972411847,718478448,1952177953,1562860067,2058346367,1485794203,254593573,716381551,121303795,496776143,945326485,161353556,490117471,1575874872,356105981,484086536,1750067222,15338939,687427358,107658331,957814140,296334282,665428582,915454836,1930011660,718153038,1461116055,70331310,566916920,804669223,906297294,220017211,1659569732,49938574,246759201,698318703,1336434118,643405359,1177347116,1485572034,1429442572,1339408397,1187638052,1952746925,98227754,1756678782,749277923,245917397,1187351191,1958886525,505591539,2037824541,110665560,282120784,1597742989,1175891623,1273944572,1074332300,1452908263,613658386,18928910,702458692,56422327,265425991,1350283421,2087671852,1090768728,874437285,909852922,1833885669,350966260,2012036397,287750571,1807972512,1436527469,1208408123,126339490,619815859,189384339,1156915654,998518131,1752612236,420410797,2136288538,1514846011,2076430699,469474873,896477813,1932925752,642987365,789692163,1636901562,2033628447,954255560,816285122,604524509,654535693,501374572,1379418578,754960562,1354563237,1220971223,604295138,231256645,1698173351,1106147291,521156441,2044673207,607425783,1159374729,729648145,352405496,1782594467,1871120037,200111311,1579482736,1770952618,1153154915,1107776983,883883482,992776023,1480126453,1398338526,1319777616,1143222761,919999937,903506815,1044636030,1761749801,1880796298,2016502348,797285169,1258512767,2142006530,908652466,1606418472,578177808,476954342}', '{1891353206510170980,7587901501681268225,3457410592539653191,4778405218685348328,2411963250471070572,-6308805185083954064,-8098300056415450285,-100461882120428847,5097561964874708819,7280012860007496371,-8449503344508871045,-3387607959132235718,7764612297558879223,-7529433555421877157,3817016218889709788,6397903360341857948}');
INSERT INTO public.audit_searchentry (event_id, "time", text, tokens, facets) VALUES (30, '2026-12-26 11:26:00.738262+00', 'kind
author
person_rp3mftgqzgcdxt2h1qmt
1.0.1
58770861c061ce433eaa22439389d9777490cec669564b102a2453aa99f2af88
2027-01-02t11:26:00.735785+00:00
person
1
open_safe
approval.opened
skill_eheza5hmyh7dajynsgap
evt_rm336k1tnwzf6fxztnnq
appr_4qpfbq45zne6g11phmgx
publish open_safe 1.0.1
name
reviewer', '{1769199404,793236919,2054025104,325963920,434064229,1367278711,1006916073,1557299079,1938642066,1689729127,1046398346,582142115,792357164,2044496469,438465735,239533701,640890345,1484483067,555257453,1185159638,2132018135,1374361975,466316454,1977841071,831121803,979896924,1983612057,124416289,1560368874,1689912263,741975572,2062371933,963377539,510363564,1833014405,1940501817,764806335,1748051676,1113101783,895460673,1876527771,2105675786,1018754299,96958646,1228249401,225107718,60074804,1392193713,2022051312,252058718,2044399004,1505370185,1853790683,1577161413,717230527,2041915297,1298936126,1738524623,738147575,90209772,1069495426,1090099914,1675890395,281400540,821754867,300581229,29074777,1709717205,73460371,2139018695,1515317249,208304871,1130873783,226977669,1062724804,436520433,1505019830,1438111731,386912550,972411847,718478448,573095607,1952177953,1531313439,254593573,121303795,127537521,997474382,1575874872,1093239840,1494939816,1861800017,484086536,586318061,1603179545,295234649,107658331,1846386299,222179195,1179291996,957814140,1868619415,1633735386,1059402866,1852561266,1419148757,1489604066,600045487,677696043,2048115963,2063216081,1063193446,1496961463,1130147361,70331310,1461116055,322409798,906297294,220017211,1659569732,698318703,1336434118,1814915371,1674613219,1907547302,2008306199,1339408397,559451794,2050980247,1980159301,1392299788,399025162,1155124215,245917397,1617488987,1187351191,991714858,2037824541,110665560,1181406317,1597742989,282120784,813977134,1273944572,127730180,1074332300,613658386,469247266,1847057480,265425991,2087671852,1090768728,877929640,1731622350,282720027,1738576411,1880414804,736624354,1866938422,1080559499,350966260,2012036397,938052151,287750571,1754070598,1364372794,1756995097,126339490,750771137,1634206598,961244647,516948562,2073769882,723794630,864921446,2136288538,168237855,1977462390,2076430699,896477813,269889521,789692163,1545800272,1636901562,1161313041,940347834,1828797044,954255560,1100002927,587640943,1638008734,816285122,1367534177,1295962235,620424992,1258304054,1562736111,501374572,1675331816,2136733554,1379418578,876826457,837118535,357543327,754960562,1045861828,962720718,443928979,82581347,231256645,1106147291,521156441,80341002,2044673207,1482668506,757210690,2000001460,1782594467,329591439,1459391040,1707787608,350952783,923232750,1907868903,1398338526,916266130,469527821,1710568555,1916384078,658831197,877152336,1880796298,1749825838,981727776,2142006530,908652466,454483568,815361771,1816862754,476954342}', '{1891353206510170980,7587901501681268225,3457410592539653191,4778405218685348328,6397903360341857948,2411963250471070572,-6308805185083954064,-8098300056415450285,-7529433555421877157,5097561964874708819,7280012860007496371,3817016218889709788,-3387607959132235718,7764612297558879223,8627267921320203192,2668597893599575708,-7263802651227922111,2580557555915277502}');
INSERT INTO public.catalog_agent (name, data, updated_at, id, paused) VALUES ('support', '{"name":"support","model":"default","skills":["open_safe"]}', '2026-12-26 11:25:59.109648+00', 'agent_am2yw6g2j0w6nr61nsg8', false);
INSERT INTO public.catalog_skill (id, name, data, revision, candidate_percent, paused, updated_at, candidate_id, live_id) VALUES ('skill_eheza5hmyh7dajynsgap', 'open_safe', '{"name":"open_safe","description":"Gives the made-up safe''s code.","risk":"low","parameters":{"properties":{"why":{"type":"string"}}},"action":{"instructions":"The code is 1234."},"samples":[{"user_input":"打开保险箱"}]}', 2, 0, false, '2026-12-26 11:26:00.339621+00', NULL, 'ver_a3tm6ksesh45xdk3fmxa');
INSERT INTO public.catalog_version (id, major, minor, patch, data, revision, sensitive, note, published_by, published_at, skill_id) VALUES ('ver_a3tm6ksesh45xdk3fmxa', 1, 0, 0, '{"name":"open_safe","description":"Gives the made-up safe''s code.","risk":"high","parameters":{"properties":{"why":{"type":"string"}}},"action":{"instructions":"The code is 1234."},"samples":[{"user_input":"打开保险箱"}]}', 1, '{}', 'Published from a definition file.', 'operator', '2026-12-26 11:25:59.119237+00', 'skill_eheza5hmyh7dajynsgap');
INSERT INTO public.calls_call (lease, lease_until, id, state, created_at, entrance, mode, run_id, words, logged_words, note, skill_name, draft, arguments, defaulted, unedited, hidden, summary, affects, is_write, fingerprint, reviewers, salt, code, message, data, usage_notes, retryable, finished_at, duration_ms, tokens, closed_by, is_erased, checks, review, not_done_after, check_at, late_answer, agent_id, approval_id, key_id, parent_id, requester_id, skill_id, version_id) VALUES (0, NULL, 'call_p0nf631v021ccs7r872d', 'waiting', '2026-12-26 11:26:00.292743+00', 'run', 'live', 'run_j35k40qw5k5yvyr2m901', '打开保险箱', '打开保险箱', '', 'open_safe', NULL, '{"why":"盘点"}', '[]', NULL, '[]', 'open_safe: Why 盘点', '{}', false, '', '', 'a92f966c76ac90dfed45db2e871110e1', '', '', '{}', '', false, NULL, NULL, 0, '', false, NULL, '', NULL, NULL, NULL, 'agent_am2yw6g2j0w6nr61nsg8', 'appr_rm1qnsshhp0nt7yv7494', 'key_w7pmmtv6vqgmp3vpsc2n', NULL, 'person_y50j9ft73wym4r9s2d13', 'skill_eheza5hmyh7dajynsgap', 'ver_a3tm6ksesh45xdk3fmxa');
INSERT INTO public.catalog_historicalskill (id, name, data, revision, history_id, history_date, history_change_reason, history_type, history_user_id) VALUES ('skill_eheza5hmyh7dajynsgap', 'open_safe', '{"name":"open_safe","description":"Gives the made-up safe''s code.","risk":"high","parameters":{"properties":{"why":{"type":"string"}}},"action":{"instructions":"The code is 1234."},"samples":[{"user_input":"打开保险箱"}]}', 1, 1, '2026-12-26 11:25:59.100266+00', NULL, '+', NULL);
INSERT INTO public.catalog_historicalskill (id, name, data, revision, history_id, history_date, history_change_reason, history_type, history_user_id) VALUES ('skill_eheza5hmyh7dajynsgap', 'open_safe', '{"name":"open_safe","description":"Gives the made-up safe''s code.","risk":"low","parameters":{"properties":{"why":{"type":"string"}}},"action":{"instructions":"The code is 1234."},"samples":[{"user_input":"打开保险箱"}]}', 2, 2, '2026-12-26 11:26:00.340689+00', NULL, '~', 'person_rp3mftgqzgcdxt2h1qmt');
INSERT INTO public.catalog_languagemodel (name, data, updated_at, id, secret) VALUES ('default', '{"name":"default","base_url":"http://127.0.0.1:44187/v1","model":"m"}', '2026-12-26 11:25:59.08683+00', 'model_gskv84y2jqjp7pat4y69', '');
INSERT INTO public.catalog_publication (approval_id, data, number, level, percent, note, publisher, salt, skill_id, base_id, version_id) VALUES ('appr_4qpfbq45zne6g11phmgx', '{"name":"open_safe","description":"Gives the made-up safe''s code.","risk":"low","parameters":{"properties":{"why":{"type":"string"}}},"action":{"instructions":"The code is 1234."},"samples":[{"user_input":"打开保险箱"}]}', '1.0.1', 0, 100, 'A change.', 'author', '2d7b1c6f3413eb2b17eee1fd950b461e', 'skill_eheza5hmyh7dajynsgap', 'ver_a3tm6ksesh45xdk3fmxa', NULL);
INSERT INTO public.runs_run (lease, lease_until, id, state, started_by, idempotency_key, input, output, message, tokens, task, takeovers, is_erased, created_at, agent_id, key_id, requester_id) VALUES (1, '2026-12-26 11:26:29.393697+00', 'run_j35k40qw5k5yvyr2m901', 'waiting_approval', 'person_y50j9ft73wym4r9s2d13', '', '打开保险箱', '', '', 10, '{}', 0, false, '2026-12-26 11:25:59.307379+00', 'agent_am2yw6g2j0w6nr61nsg8', 'key_w7pmmtv6vqgmp3vpsc2n', 'person_y50j9ft73wym4r9s2d13');
INSERT INTO public.runs_step (id, number, kind, message, facts, tokens, created_at, call_id, run_id) VALUES (1, 1, 'user', '{"role":"user","content":"打开保险箱"}', '{}', 0, '2026-12-26 11:25:59.319835+00', NULL, 'run_j35k40qw5k5yvyr2m901');
INSERT INTO public.runs_step (id, number, kind, message, facts, tokens, created_at, call_id, run_id) VALUES (2, 2, 'plan', '{"role":"assistant","content":null,"tool_calls":[{"id":"id-0","type":"function","function":{"name":"open_safe","arguments":"{\"why\": \"\\u76d8\\u70b9\"}"}}]}', '{"model":"default","room":32000,"ms":877,"truncated":false,"offered":["open_safe"],"memories":[]}', 10, '2026-12-26 11:26:00.281124+00', NULL, 'run_j35k40qw5k5yvyr2m901');
INSERT INTO public.runs_step (id, number, kind, message, facts, tokens, created_at, call_id, run_id) VALUES (3, 3, 'act', NULL, '{"tool":"open_safe","key":"10009b76e8d51445","repeat":false,"loaded":["open_safe"]}', 0, '2026-12-26 11:26:00.312605+00', 'call_p0nf631v021ccs7r872d', 'run_j35k40qw5k5yvyr2m901');
SELECT pg_catalog.setval('public.accounts_person_groups_id_seq', 5, true);
SELECT pg_catalog.setval('public.approvals_approval_requesters_id_seq', 2, true);
SELECT pg_catalog.setval('public.approvals_vote_id_seq', 1, false);
SELECT pg_catalog.setval('public.audit_event_number_seq', 30, true);
SELECT pg_catalog.setval('public.catalog_historicalskill_history_id_seq', 2, true);
SELECT pg_catalog.setval('public.runs_step_id_seq', 3, true);
